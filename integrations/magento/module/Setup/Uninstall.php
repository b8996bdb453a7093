<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\Setup;

use Magento\Framework\Setup\ModuleContextInterface;
use Magento\Framework\Setup\SchemaSetupInterface;
use Magento\Framework\Setup\UninstallInterface;
use ProductMessaging\Connector\Model\State;

class Uninstall implements UninstallInterface
{
    public function uninstall(SchemaSetupInterface $setup, ModuleContextInterface $context): void
    {
        $db = $setup->getConnection();
        $db->dropTable($setup->getTable('product_messaging_queue'));
        $db->delete($setup->getTable('core_config_data'), ['path LIKE ?' => 'product_messaging/%']);
        $db->delete($setup->getTable('flag'), ['flag_code LIKE ?' => State::PREFIX . '%']);
    }
}
