<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\Observer;

use Magento\Framework\Event\Observer;
use Magento\Framework\Event\ObserverInterface;
use ProductMessaging\Connector\Model\Settings;
use ProductMessaging\Connector\Model\Sync\Heartbeat;

/**
 * Tries the connections when the settings are saved, so that the page can show the result at once.
 */
class CheckConnections implements ObserverInterface
{
    public function __construct(private readonly Settings $settings, private readonly Heartbeat $heartbeat)
    {
    }

    public function execute(Observer $observer): void
    {
        foreach ($this->settings->connections() as $connection) {
            $this->heartbeat->send($connection);
        }
    }
}
