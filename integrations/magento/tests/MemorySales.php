<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\Test;

use ProductMessaging\Connector\Model\Payload;
use ProductMessaging\Connector\Model\Sales;
use RuntimeException;

/**
 * Orders as Magento's models hold them, with numbers as texts. Each has one of each document, with the order's id.
 */
class MemorySales extends Sales
{
    public const PRODUCTS = [
        1 => ['product_id' => 1, 'sku' => 'SOLV-5', 'name' => 'Thinner', 'brand' => 'Acme', 'categories' => []],
        4 => [
            'product_id' => 4, 'sku' => 'GLOVE', 'name' => 'Glove', 'brand' => 'Acme & Söhne',
            'url' => 'https://shop.example/glove.html', 'image_url' => 'https://shop.example/glove.png',
            'categories' => ['Tools > Safety'],
        ],
    ];
    public const THINNER = [
        'item_id' => '1', 'parent_item_id' => null, 'product_id' => '1', 'product_type' => 'simple', 'sku' => 'SOLV-5',
        'name' => 'Thinner', 'price' => '10.0000', 'price_incl_tax' => '12.0000', 'qty_ordered' => '2.0000',
        'qty_canceled' => '0.0000', 'qty_refunded' => '0.0000', 'base_cost' => '3.0000', 'product_options' => [],
    ];
    public const GLOVE = [
        'item_id' => '2', 'product_id' => '4', 'product_type' => 'configurable', 'sku' => 'GLOVE-RED',
        'product_options' => ['attributes_info' => [['label' => 'Color', 'value' => 'Red']]],
    ] + self::THINNER;

    public array $orders = [];
    public array $unreadable = [];
    public array $tracks = [];

    public function __construct()
    {
    }

    public function add(int $id, array $values = []): void
    {
        $address = [
            'firstname' => 'Jörg', 'lastname' => 'Beispiel', 'company' => null, 'street' => "Werkweg 7\nHinterhaus",
            'postcode' => '1010', 'city' => 'Wien', 'country_id' => 'AT', 'telephone' => '01 555 0100',
        ];
        $now = gmdate('Y-m-d H:i:s');
        $this->orders[$id] = $values + ($this->orders[$id] ?? [
            'entity_id' => "$id", 'increment_id' => sprintf('%09d', $id), 'state' => 'new', 'store_id' => '1',
            'customer_group_id' => '0', 'customer_email' => "buyer$id@example.com", 'order_currency_code' => 'EUR',
            'grand_total' => '24.0000', 'total_refunded' => null, 'created_at' => $now, 'updated_at' => $now,
            'remote_ip' => '192.0.2.1', 'protect_code' => 'opens-the-order',
            'payment' => ['method' => 'checkmo', 'additional_information' => ['card_token' => 'charges-the-card']],
            'items' => [self::THINNER],
            'addresses' => ['billing' => ['country_id' => 'DE'] + $address, 'shipping' => $address],
        ]);
    }

    public function order(int $id): ?array
    {
        if (in_array($id, $this->unreadable, true)) {
            throw new RuntimeException('Unable to unserialize value.');
        }
        return isset($this->orders[$id]) ? (new Payload())->order($this->orders[$id], self::PRODUCTS, 'de_AT') : null;
    }

    public function document(string $topic, int $id, string $changedAt): ?array
    {
        $row = ['order_id' => "$id", 'state' => $topic === 'shipment' ? null : '2'] + $this->orders[$id];
        $items = [['order_item_id' => '1', 'qty' => '1.0000']];
        return $topic === 'shipment'
            ? (new Payload())->shipment($row, $items, $this->tracks, $changedAt)
            : (new Payload())->document($row, $items);
    }

    public function orderIdsAfter(int $after, array $storeIds, int $limit): array
    {
        return array_slice(array_filter(array_keys($this->orders), fn ($id) => $id > $after), 0, $limit);
    }
}
