<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\Model\ResourceModel;

use Magento\Framework\App\ResourceConnection;
use Magento\Framework\DB\Adapter\AdapterInterface;
use Magento\Framework\DB\Select;
use Magento\Framework\DB\Sql\Expression;

/**
 * The changes that wait to be sent. A row only names what changed, so it holds nothing about a buyer.
 */
class Queue
{
    private const TABLE = 'product_messaging_queue';
    private const IN_STORES = 'IFNULL(store_id, 0) IN (?)';

    public function __construct(private readonly ResourceConnection $resource)
    {
    }

    public function add(int $storeId, string $topic, int $entityId): void
    {
        $this->db()->insert($this->table(), ['store_id' => $storeId, 'topic' => $topic, 'entity_id' => $entityId]);
    }

    /**
     * @return array[] The oldest rows that are due.
     */
    public function due(array $storeIds, int $limit): array
    {
        return $this->db()->fetchAll(
            $this->select($storeIds, '*')
                ->where('retry_at IS NULL OR retry_at <= NOW()')
                ->order('queue_id')
                ->limit($limit)
        );
    }

    public function delete(array $queueIds): void
    {
        $this->db()->delete($this->table(), ['queue_id IN (?)' => $queueIds]);
    }

    public function postpone(array $row, int $minutes): void
    {
        $this->db()->update(
            $this->table(),
            ['failures' => $row['failures'] + 1, 'retry_at' => new Expression("NOW() + INTERVAL $minutes MINUTE")],
            ['queue_id = ?' => $row['queue_id']]
        );
    }

    public function makeDue(array $storeIds): void
    {
        $this->db()->update(
            $this->table(),
            ['retry_at' => null],
            [self::IN_STORES => $storeIds, 'retry_at IS NOT NULL']
        );
    }

    /**
     * @return array{backlog: int, failing: int, oldest_age: int} The age is in seconds.
     */
    public function summary(array $storeIds): array
    {
        return array_map('intval', $this->db()->fetchRow($this->select($storeIds, [
            'backlog' => new Expression('COUNT(*)'),
            'failing' => new Expression('SUM(failures > 0)'),
            'oldest_age' => new Expression('TIMESTAMPDIFF(SECOND, MIN(created_at), NOW())'),
        ])));
    }

    private function select(array $storeIds, array|string $columns): Select
    {
        return $this->db()->select()->from($this->table(), $columns)->where(self::IN_STORES, $storeIds);
    }

    private function db(): AdapterInterface
    {
        return $this->resource->getConnection();
    }

    private function table(): string
    {
        return $this->resource->getTableName(self::TABLE);
    }
}
