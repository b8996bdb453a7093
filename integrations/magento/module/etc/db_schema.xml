<?xml version="1.0"?>
<schema xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
        xsi:noNamespaceSchemaLocation="urn:magento:framework:Setup/Declaration/Schema/etc/schema.xsd">
    <table name="product_messaging_queue" resource="default" engine="innodb"
           comment="Changes that Product Messaging has not received yet">
        <column xsi:type="bigint" name="queue_id" unsigned="true" nullable="false" identity="true" comment="Queue ID"/>
        <column xsi:type="smallint" name="store_id" unsigned="true" nullable="true" comment="Store ID"/>
        <column xsi:type="varchar" name="topic" length="16" nullable="false" comment="Kind of entity"/>
        <column xsi:type="int" name="entity_id" unsigned="true" nullable="false" comment="Entity ID"/>
        <column xsi:type="timestamp" name="created_at" nullable="false" default="CURRENT_TIMESTAMP" on_update="false"
                comment="Time of the change"/>
        <column xsi:type="int" name="failures" unsigned="true" nullable="false" default="0"
                comment="Failures of this row alone"/>
        <column xsi:type="timestamp" name="retry_at" nullable="true" comment="Time of its next try"/>
        <constraint xsi:type="primary" referenceId="PRIMARY">
            <column name="queue_id"/>
        </constraint>
        <constraint xsi:type="foreign" referenceId="PRODUCT_MESSAGING_QUEUE_STORE_ID_STORE_STORE_ID"
                    table="product_messaging_queue" column="store_id"
                    referenceTable="store" referenceColumn="store_id" onDelete="SET NULL"/>
    </table>
</schema>
