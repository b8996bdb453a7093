<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\Block\Adminhtml;

use Magento\Backend\Block\Template;
use Magento\Backend\Block\Template\Context;
use Magento\Backend\Block\Widget\Tab\TabInterface;
use Magento\Framework\Registry;
use ProductMessaging\Connector\Model\Settings;

/**
 * A tab that loads when it is opened, so that the order's page never waits for Product Messaging.
 */
class OrderTab extends Template implements TabInterface
{
    public function __construct(
        Context $context,
        private readonly Registry $registry,
        private readonly Settings $settings,
        array $data = []
    ) {
        parent::__construct($context, $data);
    }

    public function getTabLabel()
    {
        return __('Product Messaging');
    }

    public function getTabTitle()
    {
        return $this->getTabLabel();
    }

    public function getTabClass(): string
    {
        return 'ajax only';
    }

    public function getTabUrl(): string
    {
        $orderId = $this->registry->registry('current_order')->getId();
        return $this->getUrl('product_messaging/order/emails', ['order_id' => $orderId]);
    }

    public function canShowTab()
    {
        return $this->_authorization->isAllowed('ProductMessaging_Connector::emails')
            && $this->settings->hasCode((int) $this->registry->registry('current_order')->getStoreId());
    }

    public function isHidden()
    {
        return false;
    }
}
