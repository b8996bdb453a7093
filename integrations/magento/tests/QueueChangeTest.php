<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\Test;

use Magento\Framework\Event\Observer;
use Magento\Sales\Api\Data\OrderInterface;
use Magento\Sales\Api\Data\ShipmentTrackInterface;
use PHPUnit\Framework\TestCase;
use ProductMessaging\Connector\Model\Log;
use ProductMessaging\Connector\Model\ResourceModel\Queue;
use ProductMessaging\Connector\Observer\QueueChange;
use Psr\Log\LoggerInterface;
use RuntimeException;

class QueueChangeTest extends TestCase
{
    public function testOnlyAConnectedStoreViewQueuesItsOrders(): void
    {
        $queue = new MemoryQueue();
        $this->commit($this->entity(7, 1), $queue);
        $this->commit($this->entity(8, 2), $queue);
        $this->assertSame([7 => 'order'], array_column($queue->rows, 'topic', 'entity_id'));
    }

    public function testATrackQueuesItsShipment(): void
    {
        $track = $this->getMockBuilder(ShipmentTrackInterface::class)->addMethods(['getShipment'])->getMock();
        $track->method('getShipment')->willReturn($this->entity(3, 1));
        $this->commit($track, $queue = new MemoryQueue());
        $this->assertSame([3 => 'shipment'], array_column($queue->rows, 'topic', 'entity_id'));
    }

    public function testAFailureIsLoggedAndNeverReachesTheCheckout(): void
    {
        $queue = $this->createStub(Queue::class);
        $queue->method('add')->willThrowException(new RuntimeException('No such table'));
        $logger = $this->createMock(LoggerInterface::class);
        $logger->expects($this->once())->method('error')->with('The order 7 was not queued: No such table');
        $this->commit($this->entity(7, 1), $queue, $logger);
    }

    private function entity(int $id, int $storeId): object
    {
        $entity = $this->getMockBuilder(OrderInterface::class)->addMethods(['getEntityId', 'getStoreId'])->getMock();
        $entity->method('getEntityId')->willReturn("$id");
        $entity->method('getStoreId')->willReturn("$storeId");
        return $entity;
    }

    private function commit(object $entity, Queue $queue, ?LoggerInterface $logger = null): void
    {
        $log = new Log($logger ?? $this->createStub(LoggerInterface::class));
        (new QueueChange(new Shop(Shop::code()), $queue, $log))->execute(new Observer(['data_object' => $entity]));
    }
}
