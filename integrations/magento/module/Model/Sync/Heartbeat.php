<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\Model\Sync;

use ProductMessaging\Connector\Model\Client;
use ProductMessaging\Connector\Model\Connection;
use ProductMessaging\Connector\Model\Installation;
use ProductMessaging\Connector\Model\Log;
use ProductMessaging\Connector\Model\RequestFailed;
use ProductMessaging\Connector\Model\ResourceModel\Queue;
use ProductMessaging\Connector\Model\State;

/**
 * Tells Product Messaging that the module runs, and how much waits here.
 */
class Heartbeat
{
    public function __construct(
        private readonly Installation $installation,
        private readonly Queue $queue,
        private readonly Client $client,
        private readonly State $state,
        private readonly Log $log
    ) {
    }

    /**
     * @return array[] Its requests for past orders or the catalog.
     */
    public function send(Connection $connection): array
    {
        $report = $this->installation->describe() + $this->queue->summary($connection->storeIds);
        if ($report['backlog']) {
            $report['error'] = $this->state->lastError($connection)['message'] ?? null;
        }
        try {
            $reply = $this->client->heartbeat($connection, $report);
        } catch (RequestFailed $error) {
            $this->state->noteNoContact($connection);
            $this->state->noteError($connection, $error->getMessage());
            $this->log->failure('The heartbeat failed', $error);
            return [];
        }
        if (empty($this->state->contact($connection)['ok'])) {
            // The server is back, so there is nothing left to wait for.
            $this->state->resume($connection);
            $this->queue->makeDue($connection->storeIds);
        }
        $this->state->noteContact($connection, $reply['source']);
        return $reply['requests'] ?? [];
    }
}
