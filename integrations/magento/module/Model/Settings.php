<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\Model;

use Magento\Framework\App\Config\ScopeConfigInterface;
use Magento\Framework\Encryption\EncryptorInterface;
use Magento\Framework\Exception\LocalizedException;
use Magento\Store\Model\ScopeInterface;
use Magento\Store\Model\StoreManagerInterface;

class Settings
{
    public const CODE = 'product_messaging/general/connection_code';

    public function __construct(
        private readonly ScopeConfigInterface $config,
        private readonly EncryptorInterface $encryptor,
        private readonly StoreManagerInterface $stores
    ) {
    }

    public function hasCode(int $storeId): bool
    {
        return $this->value(self::CODE, $storeId) !== '';
    }

    /**
     * Null without a code, and if the shop's encryption key no longer opens it.
     */
    public function connection(int $storeId): ?Connection
    {
        try {
            return Connection::fromCode($this->encryptor->decrypt($this->value(self::CODE, $storeId)));
        } catch (LocalizedException) {
            return null;
        }
    }

    /**
     * @return Connection[] Each connection once, with its store views.
     */
    public function connections(): array
    {
        $connections = [];
        foreach (array_keys($this->stores->getStores(true)) as $storeId) {
            if ($connection = $this->connection($storeId)) {
                $connections[$connection->key()] ??= $connection;
                $connections[$connection->key()]->storeIds[] = $storeId;
            }
        }
        return array_values($connections);
    }

    public function showsBlocks(int $storeId): bool
    {
        return (bool) $this->value('product_messaging/general/success_blocks', $storeId);
    }

    public function brandAttribute(int $storeId): string
    {
        return $this->value('product_messaging/general/brand_attribute', $storeId);
    }

    public function locale(int $storeId): string
    {
        return $this->value('general/locale/code', $storeId);
    }

    public function shopUrl(): string
    {
        return rtrim((string) $this->config->getValue('web/unsecure/base_url'), '/');
    }

    private function value(string $path, int $storeId): string
    {
        return (string) $this->config->getValue($path, ScopeInterface::SCOPE_STORE, $storeId);
    }
}
