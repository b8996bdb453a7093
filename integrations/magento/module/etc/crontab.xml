<?xml version="1.0"?>
<config xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
        xsi:noNamespaceSchemaLocation="urn:magento:module:Magento_Cron:etc/crontab.xsd">
    <group id="product_messaging">
        <job name="product_messaging_sync" instance="ProductMessaging\Connector\Cron\Sync" method="execute">
            <schedule>* * * * *</schedule>
        </job>
    </group>
</config>
