<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\Model;

use Magento\Framework\DataObject;
use Magento\Sales\Model\Order;
use Magento\Sales\Model\ResourceModel\Order\CollectionFactory as Orders;
use Magento\Sales\Model\ResourceModel\Order\Creditmemo\CollectionFactory as Creditmemos;
use Magento\Sales\Model\ResourceModel\Order\Invoice\CollectionFactory as Invoices;
use Magento\Sales\Model\ResourceModel\Order\Shipment\CollectionFactory as Shipments;

/**
 * Reads orders and their documents as they are now. The repositories would answer from their cache.
 */
class Sales
{
    public function __construct(
        private readonly Orders $orders,
        private readonly Invoices $invoices,
        private readonly Shipments $shipments,
        private readonly Creditmemos $creditmemos,
        private readonly Catalog $catalog,
        private readonly Settings $settings,
        private readonly Payload $payload
    ) {
    }

    /**
     * Null if it has been deleted.
     */
    public function order(int $id): ?array
    {
        /** @var Order $order */
        $order = $this->orders->create()->addFieldToFilter('entity_id', $id)->getFirstItem();
        if (!$order->getId()) {
            return null;
        }
        $items = [];
        foreach ($order->getAllItems() as $item) {
            $items[] = ['product_options' => $item->getProductOptions()] + $item->getData();
        }
        $addresses = [];
        foreach ($order->getAddresses() as $address) {
            $addresses[$address->getAddressType()] = ['region_code' => $address->getRegionCode()] + $address->getData();
        }
        $storeId = (int) $order->getStoreId();
        $products = $this->catalog->products($this->payload->productIds($items), $storeId);
        $parts = ['payment' => $order->getPayment()?->getData(), 'items' => $items, 'addresses' => $addresses];
        return $this->payload->order($parts + $order->getData(), $products, $this->settings->locale($storeId));
    }

    /**
     * An invoice, a shipment or a credit memo. Null if it has been deleted.
     */
    public function document(string $topic, int $id, string $changedAt): ?array
    {
        $documents = match ($topic) {
            'invoice' => $this->invoices,
            'shipment' => $this->shipments,
            'creditmemo' => $this->creditmemos,
        };
        $document = $documents->create()->addFieldToFilter('entity_id', $id)->getFirstItem();
        if (!$document->getId()) {
            return null;
        }
        $items = $this->rows($document->getAllItems());
        return $topic === 'shipment'
            ? $this->payload->shipment($document->getData(), $items, $this->rows($document->getAllTracks()), $changedAt)
            : $this->payload->document($document->getData(), $items);
    }

    /**
     * @return int[]
     */
    public function orderIdsAfter(int $after, array $storeIds, int $limit): array
    {
        $orders = $this->orders->create()->addFieldToFilter('entity_id', ['gt' => $after]);
        $select = $orders->getSelect()
            ->reset('columns')
            ->columns('entity_id')
            ->where('IFNULL(main_table.store_id, 0) IN (?)', $storeIds)
            ->order('main_table.entity_id')
            ->limit($limit);
        return array_map('intval', $orders->getConnection()->fetchCol($select));
    }

    private function rows(array $models): array
    {
        return array_values(array_map(fn (DataObject $model) => $model->getData(), $models));
    }
}
