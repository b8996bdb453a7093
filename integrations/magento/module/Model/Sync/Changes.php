<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\Model\Sync;

use ProductMessaging\Connector\Model\Client;
use ProductMessaging\Connector\Model\Connection;
use ProductMessaging\Connector\Model\Log;
use ProductMessaging\Connector\Model\RequestFailed;
use ProductMessaging\Connector\Model\ResourceModel\Queue;
use ProductMessaging\Connector\Model\Sales;
use ProductMessaging\Connector\Model\State;
use Throwable;

/**
 * Sends the queue. A row is deleted only once Product Messaging has it, and one that fails holds up no other.
 */
class Changes
{
    /** A request takes 50 entities, and each document brings its order along. */
    private const ROWS = 25;
    private const LONGEST_WAIT_MINUTES = 60;

    public function __construct(
        private readonly Queue $queue,
        private readonly Sales $sales,
        private readonly Client $client,
        private readonly State $state,
        private readonly Log $log
    ) {
    }

    public function send(Connection $connection, int $deadline): void
    {
        if ($this->state->isPaused($connection)) {
            return;
        }
        try {
            while (time() < $deadline && $rows = $this->queue->due($connection->storeIds, self::ROWS)) {
                $this->post($connection, $this->build($connection, $rows));
            }
            $this->state->resume($connection);
        } catch (RequestFailed $error) {
            $this->state->pause($connection);
            $this->state->noteError($connection, $error->getMessage());
            $this->log->failure('Changes were not sent', $error);
        }
    }

    /**
     * @return array[] The rows that could be read, each with the `entities` to send for it.
     */
    private function build(Connection $connection, array $rows): array
    {
        $built = $orders = [];
        foreach ($rows as $row) {
            try {
                $built[] = $row + ['entities' => $this->entities($row, $orders)];
            } catch (Throwable $error) {
                $this->postpone($connection, $row, $error);
            }
        }
        return $built;
    }

    /**
     * A document's order goes first: its quantities have changed, and it may be older than the connection.
     *
     * @param array[] $orders Those that this request has read already.
     */
    private function entities(array $row, array &$orders): array
    {
        [$topic, $id] = [$row['topic'], (int) $row['entity_id']];
        $document = $topic === 'order' ? null : $this->sales->document($topic, $id, $row['created_at']);
        $orderId = $topic === 'order' ? $id : (int) ($document['order_id'] ?? 0);
        $order = $orders[$orderId] ??= $this->sales->order($orderId);
        $entities = $order ? ["order $orderId" => ['topic' => 'order', 'data' => $order]] : [];
        return $entities + ($document ? ["$topic $id" => ['topic' => $topic, 'data' => $document]] : []);
    }

    private function post(Connection $connection, array $rows): void
    {
        $entities = array_values(array_merge(...array_column($rows, 'entities')));
        try {
            if ($entities) {
                $this->client->rows($connection, $entities);
            }
            $this->queue->delete(array_column($rows, 'queue_id'));
        } catch (RequestFailed $error) {
            if (!$error->blamesContent()) {
                throw $error;
            }
            if (count($rows) === 1) {
                $this->postpone($connection, $rows[0], $error);
                return;
            }
            foreach ($rows as $row) {
                $this->post($connection, [$row]);
            }
        }
    }

    private function postpone(Connection $connection, array $row, Throwable $error): void
    {
        $this->queue->postpone($row, (int) min(2 ** $row['failures'], self::LONGEST_WAIT_MINUTES));
        $what = "{$row['topic']} {$row['entity_id']}";
        $this->state->noteError($connection, "$what: {$error->getMessage()}");
        $this->log->failure("The $what was not sent", $error);
    }
}
