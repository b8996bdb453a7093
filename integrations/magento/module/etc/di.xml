<?xml version="1.0"?>
<config xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
        xsi:noNamespaceSchemaLocation="urn:magento:framework:ObjectManager/etc/config.xsd">
    <virtualType name="ProductMessagingLogHandler" type="Magento\Framework\Logger\Handler\Base">
        <arguments>
            <argument name="fileName" xsi:type="string">/var/log/product_messaging.log</argument>
        </arguments>
    </virtualType>
    <virtualType name="ProductMessagingLogger" type="Magento\Framework\Logger\Monolog">
        <arguments>
            <argument name="name" xsi:type="string">product_messaging</argument>
            <argument name="handlers" xsi:type="array">
                <item name="system" xsi:type="object">ProductMessagingLogHandler</item>
                <item name="debug" xsi:type="object">Monolog\Handler\NoopHandler</item>
                <item name="syslog" xsi:type="object">Monolog\Handler\NoopHandler</item>
            </argument>
        </arguments>
    </virtualType>
    <type name="ProductMessaging\Connector\Model\Log">
        <arguments>
            <argument name="logger" xsi:type="object">ProductMessagingLogger</argument>
        </arguments>
    </type>

    <!-- The flat catalog lacks disabled products and most attributes. -->
    <virtualType name="ProductMessagingNoFlatCatalog" type="Magento\Catalog\Model\Indexer\Product\Flat\State">
        <arguments>
            <argument name="isAvailable" xsi:type="boolean">false</argument>
        </arguments>
    </virtualType>
    <type name="ProductMessaging\Connector\Model\Catalog">
        <arguments>
            <argument name="flatState" xsi:type="object">ProductMessagingNoFlatCatalog</argument>
        </arguments>
    </type>

    <type name="Magento\Config\Model\Config\TypePool">
        <arguments>
            <argument name="sensitive" xsi:type="array">
                <item name="product_messaging/general/connection_code" xsi:type="string">1</item>
            </argument>
        </arguments>
    </type>

    <!-- Not in frontend/di.xml, where this list would replace Magento's own. -->
    <type name="Magento\Csp\Model\CompositePolicyCollector">
        <arguments>
            <argument name="collectors" xsi:type="array">
                <item name="product_messaging" xsi:type="object"
                      sortOrder="50">ProductMessaging\Connector\Model\PolicyCollector</item>
            </argument>
        </arguments>
    </type>
</config>
