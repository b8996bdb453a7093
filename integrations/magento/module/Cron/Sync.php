<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\Cron;

use ProductMessaging\Connector\Model\Log;
use ProductMessaging\Connector\Model\Settings;
use ProductMessaging\Connector\Model\State;
use ProductMessaging\Connector\Model\Sync\Batches;
use ProductMessaging\Connector\Model\Sync\Changes;
use ProductMessaging\Connector\Model\Sync\Heartbeat;
use Throwable;

class Sync
{
    /** For each kind of work, so that a run ends before the next is due. */
    private const SECONDS = 20;

    public function __construct(
        private readonly Settings $settings,
        private readonly State $state,
        private readonly Changes $changes,
        private readonly Heartbeat $heartbeat,
        private readonly Batches $batches,
        private readonly Log $log
    ) {
    }

    public function execute(): void
    {
        $this->state->noteCronRun();
        foreach ($this->settings->connections() as $connection) {
            try {
                $wasPaused = $this->state->isPaused($connection);
                $this->changes->send($connection, time() + self::SECONDS);
                $requests = $this->heartbeat->send($connection);
                if ($wasPaused) {
                    // The heartbeat may have ended the pause.
                    $this->changes->send($connection, time() + self::SECONDS);
                }
                $this->batches->send($connection, $requests, time() + self::SECONDS);
            } catch (Throwable $error) {
                $this->log->failure("The run for $connection->source failed", $error);
                $this->state->noteError($connection, $error->getMessage());
            }
        }
    }
}
