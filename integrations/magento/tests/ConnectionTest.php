<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\Test;

use Magento\Framework\Exception\LocalizedException;
use PHPUnit\Framework\TestCase;
use ProductMessaging\Connector\Model\Connection;

class ConnectionTest extends TestCase
{
    public function testACodeSurvivesWrappingAndInvisibleCharacters(): void
    {
        $connection = Connection::fromCode("\u{FEFF} " . chunk_split(Shop::code(), 20, "\r\n\u{A0}\u{200B}"));
        $this->assertEquals(new Connection('https://pm.example:8443/pm', 'shop', '>>>?'), $connection);
        $this->assertSame('https://pm.example:8443', $connection->origin());
    }

    /** @dataProvider badCodes */
    public function testABadCodeIsRefusedWithItsReason(string $code, string $reason = 'not a whole'): void
    {
        $this->expectException(LocalizedException::class);
        $this->expectExceptionMessage($reason);
        Connection::fromCode($code);
    }

    public static function badCodes(): array
    {
        return [
            [''],
            ["\xFF"],
            [substr(Shop::code(), 0, -8)],
            [substr(Shop::code(), 4)],
            [Shop::code(['url' => 'ftp://pm.example'])],
            [Shop::code(['secret' => ['a']])],
            [Shop::code(['kind' => 'woocommerce']), 'another platform'],
        ];
    }
}
