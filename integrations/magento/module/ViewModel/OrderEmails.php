<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\ViewModel;

use Magento\Framework\Exception\LocalizedException;
use Magento\Framework\Locale\ResolverInterface;
use Magento\Framework\View\Element\Block\ArgumentInterface;
use Magento\Sales\Api\OrderRepositoryInterface;
use ProductMessaging\Connector\Model\Client;
use ProductMessaging\Connector\Model\RequestFailed;
use ProductMessaging\Connector\Model\Settings;

class OrderEmails implements ArgumentInterface
{
    public function __construct(
        private readonly OrderRepositoryInterface $orders,
        private readonly Settings $settings,
        private readonly Client $client,
        private readonly ResolverInterface $locale
    ) {
    }

    /**
     * @return array{url?: ?string, emails?: array, error?: string}
     */
    public function fetch(int $orderId): array
    {
        try {
            $connection = $this->settings->connection((int) $this->orders->get($orderId)->getStoreId());
            return $connection
                ? $this->client->emails($connection, $orderId, $this->locale->getLocale())
                : ['error' => (string) __('Not connected')];
        } catch (RequestFailed | LocalizedException $error) {
            return ['error' => $error->getMessage()];
        }
    }
}
