<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\Model\Sync;

use ProductMessaging\Connector\Model\Catalog;
use ProductMessaging\Connector\Model\Client;
use ProductMessaging\Connector\Model\Connection;
use ProductMessaging\Connector\Model\Log;
use ProductMessaging\Connector\Model\RequestFailed;
use ProductMessaging\Connector\Model\Sales;
use ProductMessaging\Connector\Model\State;
use Throwable;

/**
 * Sends past orders and the catalog on request. Product Messaging keeps the cursor, so any later run can resume.
 */
class Batches
{
    private const SIZES = ['orders' => 50, 'products' => 200];

    public function __construct(
        private readonly Sales $sales,
        private readonly Catalog $catalog,
        private readonly Client $client,
        private readonly State $state,
        private readonly Log $log
    ) {
    }

    public function send(Connection $connection, array $requests, int $deadline): void
    {
        $isKnown = fn ($request) => isset(self::SIZES[$request['kind']]);
        try {
            while (time() < $deadline && $request = current(array_filter($requests, $isKnown))) {
                $requests = $this->post($connection, $request, self::SIZES[$request['kind']]);
            }
        } catch (RequestFailed $error) {
            $this->state->noteError($connection, $error->getMessage());
            $this->log->failure('A batch was not sent', $error);
        }
    }

    private function post(Connection $connection, array $request, int $size): array
    {
        $after = (int) $request['after'];
        $ids = $request['kind'] === 'orders'
            ? $this->sales->orderIdsAfter($after, $connection->storeIds, $size)
            : $this->catalog->productIdsAfter($after, $connection->storeIds, $size);
        $items = $ids ? $this->read($connection, $request['kind'], $ids) : [];
        try {
            return $this->client->batch($connection, [
                'request' => $request['id'],
                'after' => $after,
                'last' => max([$after, ...$ids]),
                'done' => count($ids) < $size,
                'items' => $items,
                'skipped' => count($ids) - count($items),
            ]);
        } catch (RequestFailed $error) {
            if ($error->getCode() === 413 && count($ids) > 1) {
                return $this->post($connection, $request, intdiv(count($ids), 2));
            }
            throw $error;
        }
    }

    /**
     * Leaves out what cannot be read.
     */
    private function read(Connection $connection, string $kind, array $ids): array
    {
        try {
            return array_values(array_filter($kind === 'orders'
                ? array_map($this->sales->order(...), $ids)
                : $this->catalog->productsWithParents($ids, $connection->storeIds)));
        } catch (Throwable $error) {
            if (count($ids) > 1) {
                return array_merge(...array_map(fn ($id) => $this->read($connection, $kind, [$id]), $ids));
            }
            $this->log->failure("Of the $kind, id $ids[0] was skipped", $error);
            return [];
        }
    }
}
