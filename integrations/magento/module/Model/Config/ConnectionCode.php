<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\Model\Config;

use Magento\Config\Model\Config\Backend\Encrypted;
use Magento\Framework\App\Cache\TypeListInterface;
use Magento\Framework\App\Config\ScopeConfigInterface;
use Magento\Framework\Data\Collection\AbstractDb;
use Magento\Framework\Encryption\EncryptorInterface;
use Magento\Framework\Model\Context;
use Magento\Framework\Model\ResourceModel\AbstractResource;
use Magento\Framework\Registry;
use ProductMessaging\Connector\Model\Connection;
use ProductMessaging\Connector\Model\State;

/**
 * Checks a pasted code, and stores it encrypted.
 */
class ConnectionCode extends Encrypted
{
    public function __construct(
        Context $context,
        Registry $registry,
        ScopeConfigInterface $config,
        TypeListInterface $cacheTypeList,
        EncryptorInterface $encryptor,
        private readonly State $state,
        ?AbstractResource $resource = null,
        ?AbstractDb $resourceCollection = null,
        array $data = []
    ) {
        parent::__construct(
            $context,
            $registry,
            $config,
            $cacheTypeList,
            $encryptor,
            $resource,
            $resourceCollection,
            $data
        );
    }

    public function beforeSave()
    {
        $this->setValue(trim((string) $this->getValue()));
        // The field holds stars for the stored code, and a new one may be pasted next to them.
        if ($code = str_replace('*', '', $this->getValue())) {
            $connection = Connection::fromCode($code);
            $this->setValue($code);
            $this->state->bind($connection);
            $this->state->resume($connection);
        }
        parent::beforeSave();
    }
}
