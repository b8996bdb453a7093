<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\Block\Adminhtml;

use IntlDateFormatter;
use Magento\Backend\Block\Template\Context;
use Magento\Config\Block\System\Config\Form\Field;
use Magento\Framework\Data\Form\Element\AbstractElement;
use ProductMessaging\Connector\Model\ResourceModel\Queue;
use ProductMessaging\Connector\Model\Settings;
use ProductMessaging\Connector\Model\State;

/**
 * The connections of the store views in the chosen scope.
 */
class Status extends Field
{
    private const CRON_SILENCE_SECONDS = 600;

    /** @var string */
    protected $_template = 'ProductMessaging_Connector::status.phtml';

    public function __construct(
        Context $context,
        private readonly Settings $settings,
        private readonly State $state,
        private readonly Queue $queue,
        array $data = []
    ) {
        parent::__construct($context, $data);
    }

    public function render(AbstractElement $element)
    {
        return parent::render($element->unsScope()->unsCanUseWebsiteValue()->unsCanUseDefaultValue());
    }

    public function getConnections(): array
    {
        $stores = $this->storeNames();
        $shown = [];
        foreach ($this->settings->connections() as $connection) {
            if ($names = array_intersect_key($stores, array_flip($connection->storeIds))) {
                $shown[] = [
                    'url' => $connection->url,
                    'stores' => $names,
                    'contact' => $this->state->contact($connection),
                    'error' => $this->state->lastError($connection),
                ] + $this->queue->summary($connection->storeIds);
            }
        }
        return $shown;
    }

    /**
     * @return array{stores: string[], backlog: int} The store views without a usable code, and what waits for one.
     */
    public function getUnconnected(): array
    {
        $isUnconnected = fn ($id) => !$this->settings->connection($id);
        $stores = array_filter($this->storeNames(), $isUnconnected, ARRAY_FILTER_USE_KEY);
        return ['stores' => $stores] + $this->queue->summary(array_keys($stores));
    }

    public function isCronSilent(): bool
    {
        return time() - (int) $this->state->lastCronRun() > self::CRON_SILENCE_SECONDS;
    }

    public function formatTimestamp(int $time): string
    {
        return $this->formatDate("@$time", IntlDateFormatter::MEDIUM, true);
    }

    protected function _getElementHtml(AbstractElement $element)
    {
        return $this->_toHtml();
    }

    private function storeNames(): array
    {
        [$storeId, $websiteId] = [$this->getForm()->getStoreCode(), $this->getForm()->getWebsiteCode()];
        $names = [];
        foreach ($this->_storeManager->getStores() as $id => $store) {
            if ($storeId ? $id == $storeId : !$websiteId || $store->getWebsiteId() == $websiteId) {
                $names[$id] = $store->getName();
            }
        }
        return $names;
    }
}
