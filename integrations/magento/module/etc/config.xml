<?xml version="1.0"?>
<config xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
        xsi:noNamespaceSchemaLocation="urn:magento:module:Magento_Store:etc/config.xsd">
    <default>
        <product_messaging>
            <general>
                <success_blocks>1</success_blocks>
                <brand_attribute>manufacturer</brand_attribute>
            </general>
        </product_messaging>
    </default>
</config>
