<?xml version="1.0"?>
<page xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
      xsi:noNamespaceSchemaLocation="urn:magento:framework:View/Layout/etc/page_configuration.xsd">
    <body>
        <referenceContainer name="order.success.additional.info">
            <block name="product_messaging.blocks" template="ProductMessaging_Connector::blocks.phtml" cacheable="false">
                <arguments>
                    <argument name="view_model"
                              xsi:type="object">ProductMessaging\Connector\ViewModel\SuccessBlocks</argument>
                </arguments>
            </block>
        </referenceContainer>
    </body>
</page>
