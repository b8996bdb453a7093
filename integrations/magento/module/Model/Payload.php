<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\Model;

/**
 * Gives rows of Magento's tables the shape of its REST API, which Product Messaging also reads from polls and webhooks.
 */
class Payload
{
    private const ORDER = [
        'entity_id', 'increment_id', 'relation_parent_id', 'state', 'status', 'store_id', 'customer_group_id',
        'customer_email', 'customer_firstname', 'customer_lastname', 'order_currency_code', 'grand_total',
        'total_refunded', 'created_at', 'updated_at',
    ];
    private const ITEM = [
        'item_id', 'parent_item_id', 'product_id', 'product_type', 'sku', 'name', 'price', 'price_incl_tax',
        'qty_ordered', 'qty_canceled', 'qty_refunded',
    ];
    private const ADDRESS = [
        'email', 'firstname', 'lastname', 'company', 'city', 'postcode', 'region', 'region_code', 'country_id',
        'telephone',
    ];
    private const DOCUMENT = ['entity_id', 'order_id', 'increment_id', 'state', 'created_at', 'updated_at'];

    /**
     * @param array $order Its row, with its `payment`, its `items`, and its `addresses` by their type.
     * @param array[] $products By their id, as Catalog describes them. A deleted product is missing.
     */
    public function order(array $order, array $products, string $locale): array
    {
        ['payment' => $payment, 'items' => $items, 'addresses' => $addresses] = $order;
        $data = $this->pick($order, self::ORDER) + [
            'items' => array_map(fn ($item) => $this->pick($item, self::ITEM), $items),
            // That there is one tells a storefront's order. The buyer's own stays in the shop.
            'remote_ip' => empty($order['remote_ip']) ? null : '0.0.0.0',
            'payment' => [
                'method' => $payment['method'] ?? null,
                // Only the marketplace that M2E Pro names. The rest may hold a card's details.
                'additional_information' => (array) ($payment['additional_information']['component_mode'] ?? []),
            ],
            'product_messaging' => [
                'locale' => $locale,
                'lines' => array_map(fn ($item) => $this->line($item, $products), $items),
            ],
        ];
        if (isset($addresses['billing'])) {
            $data['billing_address'] = $this->address($addresses['billing']);
        }
        if (isset($addresses['shipping'])) {
            $shipping = ['address' => $this->address($addresses['shipping'])];
            $data['extension_attributes'] = ['shipping_assignments' => [['shipping' => $shipping]]];
        }
        return $data;
    }

    /**
     * An invoice or a credit memo.
     */
    public function document(array $document, array $items): array
    {
        return $this->pick($document, self::DOCUMENT)
            + ['items' => array_map(fn ($item) => $this->pick($item, ['order_item_id', 'qty']), $items)];
    }

    /**
     * @param string $changedAt When the change was queued: adding or removing a track leaves the shipment's time alone.
     */
    public function shipment(array $shipment, array $items, array $tracks, string $changedAt): array
    {
        return [
            'updated_at' => max($changedAt, $shipment['updated_at'], ...array_column($tracks, 'updated_at')),
            'tracks' => array_map(fn ($row) => $this->pick($row, ['title', 'carrier_code', 'track_number']), $tracks),
        ] + $this->document($shipment, $items);
    }

    /**
     * @return int[] The products that order() needs for these items.
     */
    public function productIds(array $items): array
    {
        return array_filter([...array_column($items, 'product_id'), ...array_map($this->parentId(...), $items)]);
    }

    private function line(array $item, array $products): array
    {
        $options = $item['product_options'] ?? [];
        $attributes = [];
        foreach ([...$options['attributes_info'] ?? [], ...$options['options'] ?? []] as $option) {
            $value = $option['print_value'] ?? $option['value'] ?? null;
            if (isset($option['label']) && is_scalar($value)) {
                $attributes[$option['label']] = html_entity_decode((string) $value, ENT_QUOTES | ENT_HTML5);
            }
        }
        return [
            'id' => $item['item_id'],
            'parent_sku' => $products[$this->parentId($item)]['sku'] ?? null,
            'attributes' => (object) $attributes,
        ] + $this->pick($products[$item['product_id'] ?? 0] ?? [], ['brand', 'url', 'image_url', 'categories']);
    }

    /**
     * The product that the buyer chose from, or 0. The item bears the SKU of the choice instead.
     */
    private function parentId(array $item): int
    {
        return (int) match ($item['product_type'] ?? null) {
            'configurable', 'bundle' => $item['product_id'] ?? 0,
            'grouped' => $item['product_options']['super_product_config']['product_id'] ?? 0,
            default => 0,
        };
    }

    private function address(array $address): array
    {
        return $this->pick($address, self::ADDRESS) + ['street' => explode("\n", $address['street'] ?? '')];
    }

    private function pick(array $row, array $keys): array
    {
        return array_filter(array_intersect_key($row, array_flip($keys)), fn ($value) => $value !== null);
    }
}
