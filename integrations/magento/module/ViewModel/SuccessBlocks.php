<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\ViewModel;

use Magento\Framework\View\Element\Block\ArgumentInterface;
use Magento\Store\Model\StoreManagerInterface;
use ProductMessaging\Connector\Model\EmbedToken;
use ProductMessaging\Connector\Model\Log;
use ProductMessaging\Connector\Model\PolicyCollector;
use ProductMessaging\Connector\Model\Sales;
use ProductMessaging\Connector\Model\Settings;
use ProductMessaging\Connector\Model\State;
use Throwable;

class SuccessBlocks implements ArgumentInterface
{
    private array $orderIds = [];

    public function __construct(
        private readonly StoreManagerInterface $stores,
        private readonly Settings $settings,
        private readonly State $state,
        private readonly Sales $sales,
        private readonly EmbedToken $token,
        private readonly PolicyCollector $policy,
        private readonly Log $log
    ) {
    }

    public function setOrderIds(array $orderIds): void
    {
        $this->orderIds = array_map('intval', $orderIds);
    }

    /**
     * @return array{src: string, token: string}|null Null if there is nothing to show, and on any error.
     */
    public function embed(): ?array
    {
        try {
            $storeId = (int) $this->stores->getStore()->getId();
            $connection = $this->settings->showsBlocks($storeId) ? $this->settings->connection($storeId) : null;
            if (!$connection || $this->state->isCopy($connection)) {
                return null;
            }
            $orders = array_values(array_filter(array_map($this->sales->order(...), $this->orderIds)));
            if (!$orders) {
                return null;
            }
            $this->policy->allow($connection->origin());
            return ['src' => "$connection->url/api/v1/embed.js", 'token' => $this->token->sign($connection, $orders)];
        } catch (Throwable $error) {
            $this->log->failure('The success page has no blocks', $error);
            return null;
        }
    }
}
