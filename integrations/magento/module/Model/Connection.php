<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\Model;

use Magento\Framework\Exception\LocalizedException;

/**
 * One source in Product Messaging, as its connection code names it.
 */
class Connection
{
    private const PREFIX = 'pm1.';

    /** @var int[] The store views that use this code. 0 stands for those that have been deleted. */
    public array $storeIds = [];

    public function __construct(
        public readonly string $url,
        public readonly string $source,
        public readonly string $secret
    ) {
    }

    /**
     * @throws LocalizedException
     */
    public static function fromCode(string $code): self
    {
        // A code that was copied from an email may be wrapped, or hold invisible characters.
        $code = (string) preg_replace('/[\s\p{Z}\p{Cf}]+/u', '', $code);
        $json = str_starts_with($code, self::PREFIX)
            ? base64_decode(strtr(substr($code, strlen(self::PREFIX)), '-_', '+/'), true)
            : '';
        $fields = array_filter((array) json_decode((string) $json, true), 'is_string');
        if (
            empty($fields['secret']) || !isset($fields['source'], $fields['kind'], $fields['url'])
            || !preg_match('~^https?://[^/\s;,]+(/\S*)?$~i', $fields['url'])
        ) {
            throw new LocalizedException(
                __('This is not a whole connection code. Copy it again from Product Messaging.')
            );
        }
        if ($fields['kind'] !== 'magento') {
            throw new LocalizedException(__('This code is for another platform. Copy the code of a Magento source.'));
        }
        return new self(rtrim($fields['url'], '/'), $fields['source'], $fields['secret']);
    }

    /**
     * Tells connections apart, and gives no secret away.
     */
    public function key(): string
    {
        return substr(hash('sha256', "$this->url $this->secret"), 0, 16);
    }

    public function origin(): string
    {
        return implode('/', array_slice(explode('/', $this->url), 0, 3));
    }
}
