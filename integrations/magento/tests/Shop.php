<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\Test;

use GuzzleHttp\Client as Http;
use Magento\Framework\FlagManager;
use ProductMessaging\Connector\Cron;
use ProductMessaging\Connector\Model;
use Psr\Log\NullLogger;

/**
 * The module's own logic, wired as Magento would, on tables in memory.
 */
class Shop extends Model\Settings
{
    public string $address = 'https://shop.example';
    public readonly Model\Connection $connection;
    public readonly Model\State $state;
    public readonly Model\Client $client;
    public readonly MemoryQueue $queue;
    public readonly MemorySales $sales;
    private readonly Cron\Sync $sync;

    public function __construct(string $code, Http $http = new Http())
    {
        $this->connection = Model\Connection::fromCode($code);
        $this->connection->storeIds = [1];
        $queue = $this->queue = new MemoryQueue();
        $sales = $this->sales = new MemorySales();
        $state = $this->state = new Model\State(new FlagManager(), $this);
        $client = $this->client = new Model\Client($http, $state);
        $log = new Model\Log(new NullLogger());
        $catalog = new class extends Model\Catalog {
            public function __construct()
            {
            }

            public function productIdsAfter(int $after, array $storeIds, int $limit): array
            {
                return array_keys(MemorySales::PRODUCTS);
            }

            public function productsWithParents(array $ids, array $storeIds): array
            {
                return MemorySales::PRODUCTS;
            }
        };
        $installation = new class extends Model\Installation {
            public function __construct()
            {
            }

            public function describe(): array
            {
                return ['version' => '1.0.0', 'platform' => 'Magento Community 2.4.6'];
            }
        };
        $this->sync = new Cron\Sync(
            $this,
            $state,
            new Model\Sync\Changes($queue, $sales, $client, $state, $log),
            new Model\Sync\Heartbeat($installation, $queue, $client, $state, $log),
            new Model\Sync\Batches($sales, $catalog, $client, $state, $log),
            $log
        );
    }

    public static function code(array $fields = []): string
    {
        $fields += ['url' => 'https://pm.example:8443/pm', 'source' => 'shop', 'kind' => 'magento', 'secret' => '>>>?'];
        return 'pm1.' . rtrim(strtr(base64_encode(json_encode($fields)), '+/', '-_'), '=');
    }

    public function save(int $id, array $values = [], string $topic = 'order'): void
    {
        $this->sales->add($id, $values);
        $this->queue->add(1, $topic, $id);
    }

    public function cron(): void
    {
        $this->sync->execute();
    }

    public function token(int ...$ids): string
    {
        return (new Model\EmbedToken())->sign($this->connection, array_map($this->sales->order(...), $ids));
    }

    public function connections(): array
    {
        return [$this->connection];
    }

    public function hasCode(int $storeId): bool
    {
        return $storeId === 1;
    }

    public function shopUrl(): string
    {
        return $this->address;
    }
}
