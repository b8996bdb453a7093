<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\Model;

use Magento\Framework\FlagManager;

/**
 * What the shop remembers about each connection, in Magento's flag table.
 */
class State
{
    public const PREFIX = 'product_messaging_';
    private const LONGEST_PAUSE_MINUTES = 5;

    public function __construct(private readonly FlagManager $flags, private readonly Settings $settings)
    {
    }

    /**
     * Ties a code to the shop's present address.
     */
    public function bind(Connection $connection): void
    {
        $this->set($connection, 'shop', $this->shopHash());
    }

    /**
     * A staging copy has the live shop's code, and its order ids would collide with the live shop's.
     */
    public function isCopy(Connection $connection): bool
    {
        if ($this->get($connection, 'shop') === null) {
            // The code came with a deployment's configuration, and was never saved here.
            $this->bind($connection);
        }
        return $this->get($connection, 'shop') !== $this->shopHash();
    }

    public function isPaused(Connection $connection): bool
    {
        return time() < ($this->get($connection, 'pause')['until'] ?? 0);
    }

    /**
     * Pauses the queue for 1, 2, 4 and then 5 minutes.
     */
    public function pause(Connection $connection): void
    {
        $minutes = min(2 * ($this->get($connection, 'pause')['minutes'] ?? 0) ?: 1, self::LONGEST_PAUSE_MINUTES);
        // Cron runs on the minute, and must not find a few seconds of the pause left.
        $this->set($connection, 'pause', ['minutes' => $minutes, 'until' => (intdiv(time(), 60) + $minutes) * 60]);
    }

    public function resume(Connection $connection): void
    {
        $this->set($connection, 'pause', []);
    }

    /**
     * @return array{ok?: bool, at?: int, source?: array} Whether the last heartbeat was answered, and the last answer.
     */
    public function contact(Connection $connection): array
    {
        return $this->get($connection, 'contact') ?? [];
    }

    public function noteContact(Connection $connection, array $source): void
    {
        $this->set($connection, 'contact', ['ok' => true, 'at' => time(), 'source' => $source]);
    }

    public function noteNoContact(Connection $connection): void
    {
        $this->set($connection, 'contact', ['ok' => false] + $this->contact($connection));
    }

    /**
     * @return array{message: string, at: int}|null
     */
    public function lastError(Connection $connection): ?array
    {
        return $this->get($connection, 'error');
    }

    public function noteError(Connection $connection, string $message): void
    {
        $this->set($connection, 'error', ['message' => mb_substr(mb_scrub($message), 0, 500), 'at' => time()]);
    }

    public function lastCronRun(): ?int
    {
        return $this->flags->getFlagData(self::PREFIX . 'cron');
    }

    public function noteCronRun(): void
    {
        $this->flags->saveFlag(self::PREFIX . 'cron', time());
    }

    /**
     * A hash, because the tools that copy a shop replace its address throughout the database.
     */
    private function shopHash(): string
    {
        return hash('sha256', preg_replace('~^https?://~', '', strtolower($this->settings->shopUrl())));
    }

    private function get(Connection $connection, string $name): mixed
    {
        return $this->flags->getFlagData(self::PREFIX . "{$connection->key()}_$name");
    }

    private function set(Connection $connection, string $name, mixed $value): void
    {
        $this->flags->saveFlag(self::PREFIX . "{$connection->key()}_$name", $value);
    }
}
