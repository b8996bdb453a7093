<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\Observer;

use Magento\Framework\Event\Observer;
use Magento\Framework\Event\ObserverInterface;
use Magento\Sales\Api\Data\CreditmemoInterface;
use Magento\Sales\Api\Data\InvoiceInterface;
use Magento\Sales\Api\Data\OrderAddressInterface;
use Magento\Sales\Api\Data\OrderInterface;
use Magento\Sales\Api\Data\ShipmentInterface;
use Magento\Sales\Api\Data\ShipmentTrackInterface;
use ProductMessaging\Connector\Model\Log;
use ProductMessaging\Connector\Model\ResourceModel\Queue;
use ProductMessaging\Connector\Model\Settings;
use Throwable;

/**
 * Writes one row for a committed change. A buyer may be waiting, so it makes no request and throws nothing.
 */
class QueueChange implements ObserverInterface
{
    public function __construct(
        private readonly Settings $settings,
        private readonly Queue $queue,
        private readonly Log $log
    ) {
    }

    public function execute(Observer $observer): void
    {
        $what = 'change';
        try {
            $changed = $observer->getData('data_object');
            [$topic, $entity] = match (true) {
                $changed instanceof OrderInterface => ['order', $changed],
                $changed instanceof OrderAddressInterface => ['order', $changed->getOrder()],
                $changed instanceof InvoiceInterface => ['invoice', $changed],
                $changed instanceof ShipmentInterface => ['shipment', $changed],
                $changed instanceof ShipmentTrackInterface => ['shipment', $changed->getShipment()],
                $changed instanceof CreditmemoInterface => ['creditmemo', $changed],
            };
            $what = "$topic {$entity->getEntityId()}";
            if ($this->settings->hasCode((int) $entity->getStoreId())) {
                $this->queue->add((int) $entity->getStoreId(), $topic, (int) $entity->getEntityId());
            }
        } catch (Throwable $error) {
            $this->log->failure("The $what was not queued", $error);
        }
    }
}
