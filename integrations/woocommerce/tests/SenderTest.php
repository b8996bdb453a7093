<?php

use ProductMessaging\Queue;
use ProductMessaging\Status;

require_once __DIR__ . '/ShopTestCase.php';

final class SenderTest extends ShopTestCase {
	public function test_a_checkout_makes_no_request_and_its_changes_are_sent_as_one(): void {
		Shop::place( 100 );
		Shop::change( 100, array( 'status' => 'completed' ) );
		$this->assertSame( array(), $this->accepted );
		$this->assertSame( 1, Queue::summary()['backlog'] );

		Shop::run_scheduler();
		Shop::run_scheduler();
		$this->assertSame( array( 'completed' ), array_column( $this->sent_orders(), 'status' ) );
	}

	public function test_a_broken_queue_is_logged_and_leaves_the_checkout_alone_but_keeps_an_erasure_open(): void {
		$GLOBALS['wpdb']->pdo->exec( 'DROP TABLE wp_product_messaging_queue' );
		Shop::place( 100 );
		$this->assertMatchesRegularExpression( '/^#100: .*no such table/', Shop::$log[0] );
		$this->assertInstanceOf( WP_Error::class, Shop::erase( 'ann@example.com' ) );
	}

	public function test_an_error_in_a_hook_is_logged_and_leaves_the_checkout_alone(): void {
		Shop::place( 100, values: array( 'user' => fn() => throw new Error( 'No user' ) ) );
		$this->assertStringStartsWith( 'woocommerce_checkout_create_order: No user', Shop::$log[0] );
		$this->assertSame( 1, Queue::summary()['backlog'] );
	}

	public function test_drafts_subscriptions_and_deleted_orders_are_not_sent(): void {
		Shop::place( 100, values: array( 'status' => 'checkout-draft' ) );
		Shop::place( 101, values: array( 'type' => 'shop_subscription' ) );
		Shop::place( 102 );
		unset( Shop::$orders[102] );
		Shop::run_scheduler();
		$this->assertSame( array( array(), 0 ), array( $this->sent_ids(), Queue::summary()['backlog'] ) );
	}

	public function test_a_change_during_the_request_is_sent_too(): void {
		Shop::place( 100 );
		$this->trouble = function () {
			$this->trouble = null;
			Shop::change( 100, array( 'status' => 'cancelled' ) );
		};
		Shop::run_scheduler();
		$this->assertSame( array( 'processing', 'cancelled' ), array_column( $this->sent_orders(), 'status' ) );
	}

	/**
	 * @dataProvider outages
	 */
	public function test_orders_outlast_an_outage_and_go_in_the_first_run_after_it( $reply, string $error ): void {
		array_map( array( Shop::class, 'place' ), range( 100, 219 ) );
		$this->trouble = fn() => $reply;
		Shop::run_scheduler();
		Shop::run_scheduler();
		$this->assertStringContainsString( $error, Status::last_error()['message'] );

		$this->trouble = null;
		Shop::run_scheduler();
		$this->assertSame( range( 100, 219 ), $this->sent_ids() );
	}

	public static function outages(): array {
		return array(
			'no answer'          => array( new WP_Error( 'http', 'timed out' ), 'could not be reached: timed out' ),
			'a maintenance page' => array( array( 200, '<h1>Back soon</h1>' ), 'HTTP 200' ),
			'other JSON'         => array( array( 200, '"ok"' ), 'HTTP 200' ),
			'a redirect'         => array( array( 301, '' ), 'HTTP 301' ),
			'a replaced code'    => array( array( 401, '{"detail": "Wrong code"}' ), 'Wrong code' ),
		);
	}

	public function test_rows_pause_while_only_the_heartbeat_is_answered(): void {
		Shop::place( 100 );
		$this->trouble = fn( $path ) => 'rows' === $path ? array( 429, '' ) : null;
		Shop::run_scheduler();
		$this->trouble = null;
		Shop::run_scheduler();
		$this->assertSame( array(), $this->sent_ids() );
		$this->assertSame( array( 1, 1 ), array_column( $this->accepted['heartbeat'], 'backlog' ) );
	}

	public function test_the_pause_doubles_up_to_five_minutes(): void {
		foreach ( array( 60, 120, 240, 300, 300 ) as $seconds ) {
			Status::pause();
			$this->assertSame( $seconds, get_option( 'product_messaging_pause' )['seconds'] );
		}
	}

	public function test_an_order_that_is_refused_or_cannot_be_read_waits_alone(): void {
		Shop::place( 100, values: array( 'total' => fn() => throw new Error( 'No total for ann@example.com' ) ) );
		Shop::place( 101 )->update_meta_data( 'weight', NAN );
		Shop::place( 102 );
		Shop::place( 103 )->update_meta_data( 'note', "Latin-1 \xe4" );
		$this->trouble = fn( $path, $body ) => str_contains( json_encode( $body ), 'W-102' ) ? array( 413, '' ) : null;
		Shop::run_scheduler();
		$this->assertSame( array( 103 ), $this->sent_ids() );
		$this->assertSame( 3, $this->accepted['heartbeat'][0]['failing'] );
		$this->assertStringStartsWith( '#100: No total for … ', Shop::$log[0] );

		$this->trouble = null;
		Queue::make_all_due();
		Shop::run_scheduler();
		$this->assertSame( array( 103, 102 ), $this->sent_ids() );
	}
}
