<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\Test;

use PHPUnit\Framework\TestCase;
use ProductMessaging\Connector\Model\Payload;

class PayloadTest extends TestCase
{
    public function testAnOrderLeavesTheShopsSecretsBehind(): void
    {
        $sales = new MemorySales();
        $sales->add(1);
        $this->assertDoesNotMatchRegularExpression('/opens-the|charges-the|base_cost/', json_encode($sales->order(1)));
    }

    /** @dataProvider parents */
    public function testALineNamesTheProductThatTheBuyerChoseFrom(array $item, ?string $sku): void
    {
        $this->assertSame($sku, $this->line($item)['parent_sku']);
    }

    public static function parents(): array
    {
        $ofGroup = ['super_product_config' => ['product_id' => '4']];
        return [
            'simple' => [[], null],
            'configurable' => [MemorySales::GLOVE, 'GLOVE'],
            'bundle' => [['product_type' => 'bundle', 'product_id' => '4'], 'GLOVE'],
            'grouped' => [['product_type' => 'grouped', 'product_options' => $ofGroup], 'GLOVE'],
            'deleted' => [['product_id' => '99'] + MemorySales::GLOVE, null],
            'without a product' => [['product_id' => null], null],
        ];
    }

    public function testCustomOptionsArePlainText(): void
    {
        $options = [['label' => 'Text', 'value' => 'Tom &amp; Jo'], ['label' => 'File', 'value' => ['a']]];
        $line = $this->line(['product_options' => ['options' => $options]]);
        $this->assertSame('{"Text":"Tom & Jo"}', json_encode($line['attributes']));
    }

    public function testAShipmentIsAsNewAsItsLastTrackOrARemoval(): void
    {
        $tracks = [['updated_at' => '2026-01-03 00:00:00']];
        $changed = fn ($at) => (new Payload())->shipment(['updated_at' => '2026-01-01 00:00:00'], [], $tracks, $at);
        $this->assertSame('2026-01-03 00:00:00', $changed('2026-01-02 00:00:00')['updated_at']);
        $this->assertSame('2026-01-04 00:00:00', $changed('2026-01-04 00:00:00')['updated_at']);
    }

    public function testThePagesTokenHasNoStreetPhoneOrIpAddress(): void
    {
        $shop = new Shop(Shop::code());
        $shop->save(1);
        $claims = base64_decode(strtr(explode('.', $shop->token(1))[1], '-_', '+/'));
        $this->assertStringContainsString('"country_id":"AT"', $claims);
        $this->assertDoesNotMatchRegularExpression('/Werkweg|Wien|"1010"|555 0100|192\.0\.2/', $claims);
    }

    private function line(array $item): array
    {
        $sales = new MemorySales();
        $sales->add(1, ['items' => [$item + MemorySales::THINNER]]);
        return $sales->order(1)['product_messaging']['lines'][0];
    }
}
