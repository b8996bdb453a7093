<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\Model\Config;

use Magento\Catalog\Model\ResourceModel\Product\Attribute\CollectionFactory;
use Magento\Framework\Data\OptionSourceInterface;

class BrandAttributes implements OptionSourceInterface
{
    public function __construct(private readonly CollectionFactory $attributes)
    {
    }

    public function toOptionArray(): array
    {
        $options = [['value' => '', 'label' => __('None')]];
        $attributes = $this->attributes->create()
            ->addFieldToFilter('is_user_defined', 1)
            ->addFieldToFilter('frontend_input', ['in' => ['select', 'multiselect', 'text']])
            ->setOrder('frontend_label', 'ASC');
        foreach ($attributes as $attribute) {
            $code = $attribute->getAttributeCode();
            $options[] = ['value' => $code, 'label' => "{$attribute->getFrontendLabel()} ($code)"];
        }
        return $options;
    }
}
