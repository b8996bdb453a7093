<?xml version="1.0"?>
<layout xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
        xsi:noNamespaceSchemaLocation="urn:magento:framework:View/Layout/etc/layout_generic.xsd">
    <container name="root">
        <block class="Magento\Backend\Block\Template" name="product_messaging.emails"
               template="ProductMessaging_Connector::emails.phtml">
            <arguments>
                <argument name="view_model" xsi:type="object">ProductMessaging\Connector\ViewModel\OrderEmails</argument>
            </arguments>
        </block>
    </container>
</layout>
