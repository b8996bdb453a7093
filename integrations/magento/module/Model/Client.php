<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\Model;

use GuzzleHttp\Client as Http;
use GuzzleHttp\Exception\GuzzleException;

/**
 * The requests to Product Messaging. Each throws RequestFailed unless that server itself has accepted it.
 */
class Client
{
    public const JSON = JSON_THROW_ON_ERROR | JSON_INVALID_UTF8_SUBSTITUTE | JSON_UNESCAPED_SLASHES;

    public function __construct(private readonly Http $http, private readonly State $state)
    {
    }

    public function rows(Connection $connection, array $rows): void
    {
        $this->post($connection, 'rows', ['rows' => $rows], 'results');
    }

    /**
     * @return array{source: array, requests: array}
     */
    public function heartbeat(Connection $connection, array $report): array
    {
        return $this->post($connection, 'heartbeat', $report, 'source', 10);
    }

    /**
     * @return array The requests that remain.
     */
    public function batch(Connection $connection, array $batch): array
    {
        return $this->post($connection, 'batches', $batch, 'requests')['requests'];
    }

    /**
     * @return array{url: ?string, emails: array}
     */
    public function emails(Connection $connection, int $orderId, string $locale): array
    {
        $options = ['timeout' => 3, 'headers' => ['Accept-Language' => strtok($locale, '_')]];
        return $this->request($connection, 'GET', "orders/$orderId/emails", 'emails', $options);
    }

    private function post(Connection $connection, string $path, array $body, string $key, int $timeout = 30): array
    {
        return $this->request($connection, 'POST', $path, $key, [
            'timeout' => $timeout,
            'headers' => ['Content-Type' => 'application/json'],
            'body' => json_encode($body, self::JSON),
        ]);
    }

    private function request(Connection $connection, string $method, string $path, string $key, array $options): array
    {
        if ($this->state->isCopy($connection)) {
            throw new RequestFailed((string) __(
                'Nothing is sent, because the shop has a new address. If it is not a copy, paste the code again.'
            ));
        }
        $options['headers']['Authorization'] = "Bearer $connection->secret";
        $options += ['allow_redirects' => false, 'http_errors' => false];
        try {
            $response = $this->http->request($method, "$connection->url/api/v1/package/$path", $options);
        } catch (GuzzleException $error) {
            $cause = preg_replace('/ \(see http.*/s', '', $error->getMessage());
            throw new RequestFailed((string) __('%1 could not be reached: %2', $connection->url, $cause));
        }
        $status = $response->getStatusCode();
        $reply = (array) json_decode((string) $response->getBody(), true);
        // A proxy or a maintenance page may answer 200 too.
        if ($status === 200 && is_array($reply[$key] ?? null)) {
            return $reply;
        }
        $detail = is_string($reply['detail'] ?? null) ? $reply['detail'] : __('Another server gave this reply.');
        throw new RequestFailed((string) __('%1 answered HTTP %2. %3', $connection->url, $status, $detail), $status);
    }
}
