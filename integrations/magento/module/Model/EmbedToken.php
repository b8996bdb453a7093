<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\Model;

/**
 * The signed orders, with which the buyer's browser fetches their blocks before Product Messaging has heard of them.
 */
class EmbedToken
{
    private const SECONDS = 600;
    /** Every script on the page can read the token. */
    private const SHOWN = ['email', 'firstname', 'lastname', 'region', 'region_code', 'country_id'];

    public function sign(Connection $connection, array $orders): string
    {
        $now = time();
        $claims = [
            'iss' => $connection->source,
            'iat' => $now,
            'exp' => $now + self::SECONDS,
            'payloads' => array_map($this->withoutStreets(...), $orders),
        ];
        $signed = $this->encode('{"alg":"HS256"}') . '.' . $this->encode(json_encode($claims, Client::JSON));
        return $signed . '.' . $this->encode(hash_hmac('sha256', $signed, $connection->secret, true));
    }

    private function withoutStreets(array $data): array
    {
        foreach (array_filter($data, 'is_array') as $key => $value) {
            $data[$key] = $key === 'billing_address' || $key === 'address'
                ? array_intersect_key($value, array_flip(self::SHOWN))
                : $this->withoutStreets($value);
        }
        return $data;
    }

    private function encode(string $bytes): string
    {
        return rtrim(strtr(base64_encode($bytes), '+/', '-_'), '=');
    }
}
