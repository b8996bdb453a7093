<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\Model;

use Magento\Backend\App\Area\FrontNameResolver;
use Magento\Framework\App\ProductMetadataInterface;
use Magento\Framework\Module\PackageInfo;
use Magento\Framework\UrlInterface;
use Magento\Store\Model\Store;
use Magento\Store\Model\StoreManagerInterface;

/**
 * What the source's page in Product Messaging shows about this shop.
 */
class Installation
{
    public function __construct(
        private readonly PackageInfo $packages,
        private readonly ProductMetadataInterface $magento,
        private readonly StoreManagerInterface $stores,
        private readonly FrontNameResolver $admin,
        private readonly Settings $settings
    ) {
    }

    public function describe(): array
    {
        $adminHost = $this->stores->getStore(Store::ADMIN_CODE)->getBaseUrl(UrlInterface::URL_TYPE_DIRECT_LINK, true);
        return [
            'version' => $this->packages->getVersion('ProductMessaging_Connector'),
            'platform' => "{$this->magento->getName()} {$this->magento->getEdition()} {$this->magento->getVersion()}",
            'shop_url' => $this->settings->shopUrl(),
            'admin_url' => $adminHost . $this->admin->getFrontName(),
        ];
    }
}
