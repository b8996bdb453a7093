<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\Test;

use Closure;
use GuzzleHttp\Client as Http;
use GuzzleHttp\Exception\ConnectException;
use GuzzleHttp\HandlerStack;
use GuzzleHttp\Promise\Create;
use GuzzleHttp\Psr7\Request;
use GuzzleHttp\Psr7\Response;
use PHPUnit\Framework\TestCase;

class SyncTest extends TestCase
{
    private Shop $shop;
    /** Gets a request's path and body, and may answer in the server's place. */
    private ?Closure $trouble = null;
    private array $requests = [];
    private array $accepted = ['rows' => [], 'heartbeat' => [], 'batches' => []];

    protected function setUp(): void
    {
        $this->shop = new Shop(Shop::code(), new Http(['handler' => HandlerStack::create($this->answer(...))]));
    }

    /** @dataProvider outages */
    public function testAnOutageLosesNothingAndTheNextRunAfterItSends(?Response $reply, string $error): void
    {
        $this->shop->save(1);
        $this->trouble = fn () => $reply ?? throw new ConnectException('Refused', new Request('POST', '/'));
        $this->shop->cron();
        $this->shop->cron();
        $this->assertStringContainsString($error, $this->shop->state->lastError($this->shop->connection)['message']);
        $this->assertCount(1, $this->shop->queue->rows);

        $this->trouble = null;
        $this->shop->cron();
        $this->assertSame([['order 1']], $this->sent());
        $this->assertSame([], $this->shop->queue->rows);
    }

    public static function outages(): array
    {
        return [
            'no answer' => [null, 'could not be reached: Refused'],
            'a maintenance page' => [new Response(200, [], '<h1>Back soon</h1>'), 'Another server'],
            'a redirect' => [new Response(302, ['Location' => '/login']), 'HTTP 302'],
            'a proxy' => [new Response(502), 'HTTP 502'],
            'a replaced code' => [new Response(401, [], '{"detail": "Wrong secret."}'), 'HTTP 401. Wrong secret.'],
        ];
    }

    public function testAFailedRequestPausesTheQueueButNotTheHeartbeat(): void
    {
        $this->shop->cron();
        $this->shop->state->pause($this->shop->connection);
        $this->shop->state->pause($this->shop->connection);
        $this->shop->save(1);
        $this->shop->cron();
        $this->assertSame([], $this->sent());
        $this->assertSame([0, 1], array_column($this->accepted['heartbeat'], 'backlog'));
    }

    public function testADocumentFollowsItsOrderAndRepeatsAreSentOnce(): void
    {
        foreach (['invoice', 'order', 'shipment', 'shipment'] as $topic) {
            $this->shop->save(1, topic: $topic);
        }
        $this->shop->cron();
        $this->assertSame([['order 1', 'invoice 1', 'shipment 1']], $this->sent());
    }

    public function testNoRequestHasMoreThanFiftyEntities(): void
    {
        array_map(fn ($id) => $this->shop->save($id, topic: 'invoice'), range(1, 30));
        $this->shop->cron();
        $this->assertSame([50, 10], array_map('count', $this->sent()));
    }

    public function testAChangeDuringTheRequestIsSentToo(): void
    {
        $this->shop->save(1);
        $this->trouble = function () {
            $this->shop->save(1, ['state' => 'canceled']);
            return $this->trouble = null;
        };
        $this->shop->cron();
        $states = array_map(fn ($body) => $body['rows'][0]['data']['state'], $this->accepted['rows']);
        $this->assertSame(['new', 'canceled'], $states);
    }

    public function testUnreadableRefusedAndDeletedOrdersHoldUpNoOther(): void
    {
        $this->shop->cron();
        array_map($this->shop->save(...), [1, 2, 3, 4]);
        $this->shop->sales->unreadable = [1];
        unset($this->shop->sales->orders[3]);
        $this->trouble = fn ($path, $body) => str_contains(json_encode($body), 'buyer2@') ? new Response(500) : null;
        $this->shop->cron();
        $this->assertSame([['order 4']], $this->sent());
        $this->assertSame([1 => 1, 2 => 1], array_column($this->shop->queue->rows, 'wait', 'entity_id'));
        $this->assertSame(2, end($this->accepted['heartbeat'])['failing']);
    }

    public function testARowIsTriedHourlyForEver(): void
    {
        $this->shop->cron();
        $this->shop->save(1);
        $this->shop->sales->unreadable = [1];
        $this->shop->queue->rows[1]['failures'] = 5000;
        $this->shop->cron();
        $this->assertSame(60, $this->shop->queue->rows[1]['wait']);
    }

    public function testACopyOfTheShopSendsNothingUntilTheCodeIsPastedAgain(): void
    {
        $this->shop->state->bind($this->shop->connection);
        $this->shop->address = 'https://staging.shop.example';
        $this->shop->save(1);
        $this->shop->cron();
        $this->assertSame([], array_filter($this->accepted));

        $this->shop->state->bind($this->shop->connection);
        $this->shop->cron();
        $this->assertSame([['order 1']], $this->sent());
    }

    public function testBatchesShrinkToFitSkipWhatIsUnreadableAndIgnoreUnknownKinds(): void
    {
        array_map($this->shop->sales->add(...), range(1, 60));
        $this->shop->sales->unreadable = [60];
        $this->requests = [['id' => 'a', 'kind' => 'orders', 'after' => 5], ['id' => 'b', 'kind' => 'reviews']];
        $this->trouble = fn ($path, $body) => count($body['items'] ?? []) > 30 ? new Response(413) : null;
        $this->shop->cron();
        $this->assertSame(
            [[5, 30, false, 0], [30, 60, true, 1]],
            array_map(fn ($b) => [$b['after'], $b['last'], $b['done'], $b['skipped']], $this->accepted['batches'])
        );
    }

    private function sent(): array
    {
        $name = fn ($row) => "{$row['topic']} {$row['data']['entity_id']}";
        return array_map(fn ($body) => array_map($name, $body['rows']), $this->accepted['rows']);
    }

    private function answer(Request $request): object
    {
        [$path, $body] = [basename($request->getUri()->getPath()), json_decode((string) $request->getBody(), true)];
        if ($this->trouble && $reply = ($this->trouble)($path, $body)) {
            return Create::promiseFor($reply);
        }
        $this->accepted[$path][] = $body;
        if ($path === 'batches') {
            $this->requests[0]['after'] = $body['last'];
            $this->requests = array_slice($this->requests, (int) $body['done']);
        }
        $reply = ['results' => [], 'source' => ['name' => 'Shop'], 'requests' => $this->requests];
        return Create::promiseFor(new Response(200, [], json_encode($reply)));
    }
}
