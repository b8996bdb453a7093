<?xml version="1.0"?>
<page xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
      xsi:noNamespaceSchemaLocation="urn:magento:framework:View/Layout/etc/page_configuration.xsd">
    <body>
        <referenceBlock name="sales_order_tabs">
            <block class="ProductMessaging\Connector\Block\Adminhtml\OrderTab" name="product_messaging_tab"/>
            <action method="addTab">
                <argument name="name" xsi:type="string">product_messaging</argument>
                <argument name="block" xsi:type="string">product_messaging_tab</argument>
            </action>
        </referenceBlock>
    </body>
</page>
