<?xml version="1.0"?>
<config xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
        xsi:noNamespaceSchemaLocation="urn:magento:module:Magento_Config:etc/system_file.xsd">
    <system>
        <section id="product_messaging" translate="label" sortOrder="400"
                 showInDefault="1" showInWebsite="1" showInStore="1">
            <label>Product Messaging</label>
            <tab>service</tab>
            <resource>ProductMessaging_Connector::config</resource>
            <group id="general" translate="label" sortOrder="10" showInDefault="1" showInWebsite="1" showInStore="1">
                <label>Product Messaging</label>
                <attribute type="expanded">1</attribute>
                <field id="connection_code" translate="label comment" type="obscure" sortOrder="10"
                       showInDefault="1" showInWebsite="1" showInStore="1">
                    <label>Connection Code</label>
                    <comment>Copy it from the source's page in Product Messaging. Empty the field to disconnect.</comment>
                    <backend_model>ProductMessaging\Connector\Model\Config\ConnectionCode</backend_model>
                </field>
                <field id="status" translate="label" type="note" sortOrder="20"
                       showInDefault="1" showInWebsite="1" showInStore="1">
                    <label>Status</label>
                    <frontend_model>ProductMessaging\Connector\Block\Adminhtml\Status</frontend_model>
                </field>
                <field id="success_blocks" translate="label" type="select" sortOrder="30"
                       showInDefault="1" showInWebsite="1" showInStore="1" canRestore="1">
                    <label>Show Blocks on the Success Page</label>
                    <source_model>Magento\Config\Model\Config\Source\Yesno</source_model>
                </field>
                <field id="brand_attribute" translate="label comment" type="select" sortOrder="40"
                       showInDefault="1" showInWebsite="1" showInStore="1" canRestore="1">
                    <label>Brand Attribute</label>
                    <comment>The product attribute that holds the brand.</comment>
                    <source_model>ProductMessaging\Connector\Model\Config\BrandAttributes</source_model>
                </field>
            </group>
        </section>
    </system>
</config>
