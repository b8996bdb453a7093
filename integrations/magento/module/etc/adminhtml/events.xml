<?xml version="1.0"?>
<config xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
        xsi:noNamespaceSchemaLocation="urn:magento:framework:Event/etc/events.xsd">
    <!-- The admin edits an order's address without saving the order. -->
    <event name="sales_order_address_save_commit_after">
        <observer name="product_messaging" instance="ProductMessaging\Connector\Observer\QueueChange"/>
    </event>
</config>
