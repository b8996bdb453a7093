<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\Test;

use ProductMessaging\Connector\Model\ResourceModel\Queue;

/**
 * The queue's table, in which no time passes.
 */
class MemoryQueue extends Queue
{
    public array $rows = [];
    private int $lastId = 0;

    public function __construct()
    {
    }

    public function add(int $storeId, string $topic, int $entityId): void
    {
        $this->rows[++$this->lastId] = [
            'queue_id' => $this->lastId, 'store_id' => $storeId, 'topic' => $topic, 'entity_id' => $entityId,
            'created_at' => gmdate('Y-m-d H:i:s'), 'failures' => 0, 'wait' => 0,
        ];
    }

    public function due(array $storeIds, int $limit): array
    {
        $isDue = fn ($row) => !$row['wait'] && in_array($row['store_id'], $storeIds);
        return array_slice(array_filter($this->rows, $isDue), 0, $limit);
    }

    public function delete(array $queueIds): void
    {
        $this->rows = array_diff_key($this->rows, array_flip($queueIds));
    }

    public function postpone(array $row, int $minutes): void
    {
        $changes = ['failures' => $row['failures'] + 1, 'wait' => $minutes];
        $this->rows[$row['queue_id']] = $changes + $this->rows[$row['queue_id']];
    }

    public function makeDue(array $storeIds): void
    {
        $this->rows = array_map(fn ($row) => ['wait' => 0] + $row, $this->rows);
    }

    public function summary(array $storeIds): array
    {
        $failing = count(array_filter(array_column($this->rows, 'failures')));
        return ['backlog' => count($this->rows), 'failing' => $failing, 'oldest_age' => 0];
    }
}
