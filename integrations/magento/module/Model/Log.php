<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\Model;

use Psr\Log\LoggerInterface;
use Throwable;

/**
 * Writes to var/log/product_messaging.log.
 */
class Log
{
    public function __construct(private readonly LoggerInterface $logger)
    {
    }

    public function failure(string $what, Throwable $error): void
    {
        try {
            // No trace: its arguments may hold the secret, or a buyer's address.
            $this->logger->error("$what: {$error->getMessage()}", ['at' => "{$error->getFile()}:{$error->getLine()}"]);
        } catch (Throwable) {
            // A full disk, or a log file that the cron's user owns, must not break a checkout.
            error_log("Product Messaging: $what: {$error->getMessage()}");
        }
    }
}
