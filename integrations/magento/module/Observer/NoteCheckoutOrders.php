<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\Observer;

use Magento\Framework\Event\Observer;
use Magento\Framework\Event\ObserverInterface;
use ProductMessaging\Connector\ViewModel\SuccessBlocks;

/**
 * Both checkouts name the orders that their success page shows to this visitor.
 */
class NoteCheckoutOrders implements ObserverInterface
{
    public function __construct(private readonly SuccessBlocks $blocks)
    {
    }

    public function execute(Observer $observer): void
    {
        $this->blocks->setOrderIds((array) $observer->getData('order_ids'));
    }
}
