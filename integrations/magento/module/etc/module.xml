<?xml version="1.0"?>
<config xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
        xsi:noNamespaceSchemaLocation="urn:magento:framework:Module/etc/module.xsd">
    <module name="ProductMessaging_Connector">
        <sequence>
            <module name="Magento_Catalog"/>
            <module name="Magento_Checkout"/>
            <module name="Magento_Config"/>
            <module name="Magento_Csp"/>
            <module name="Magento_Multishipping"/>
            <module name="Magento_Sales"/>
            <module name="Magento_Store"/>
        </sequence>
    </module>
</config>
