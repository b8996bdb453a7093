<?xml version="1.0"?>
<config xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
        xsi:noNamespaceSchemaLocation="urn:magento:framework:Event/etc/events.xsd">
    <event name="sales_order_save_commit_after">
        <observer name="product_messaging" instance="ProductMessaging\Connector\Observer\QueueChange"/>
    </event>
    <event name="sales_order_invoice_save_commit_after">
        <observer name="product_messaging" instance="ProductMessaging\Connector\Observer\QueueChange"/>
    </event>
    <event name="sales_order_shipment_save_commit_after">
        <observer name="product_messaging" instance="ProductMessaging\Connector\Observer\QueueChange"/>
    </event>
    <event name="sales_order_creditmemo_save_commit_after">
        <observer name="product_messaging" instance="ProductMessaging\Connector\Observer\QueueChange"/>
    </event>
    <event name="sales_order_shipment_track_save_commit_after">
        <observer name="product_messaging" instance="ProductMessaging\Connector\Observer\QueueChange"/>
    </event>
    <event name="sales_order_shipment_track_delete_commit_after">
        <observer name="product_messaging" instance="ProductMessaging\Connector\Observer\QueueChange"/>
    </event>
    <event name="admin_system_config_changed_section_product_messaging">
        <observer name="product_messaging" instance="ProductMessaging\Connector\Observer\CheckConnections"/>
    </event>
</config>
