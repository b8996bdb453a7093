<?php

require_once __DIR__ . '/ShopTestCase.php';

final class BatchesTest extends ShopTestCase {
	protected function setUp(): void {
		parent::setUp();
		array_map( array( Shop::class, 'place' ), range( 100, 219 ) );
		Shop::run_scheduler();
		$this->requests = array(
			array(
				'id'    => 'r',
				'kind'  => 'orders',
				'after' => 0,
			),
		);
	}

	public function test_past_orders_resume_where_the_server_says(): void {
		$this->trouble = fn( $path, $body ) => empty( $body['after'] ) ? null : array( 503, '' );
		Shop::run_scheduler();
		$this->assertSame( range( 100, 149 ), $this->past_ids() );

		$this->trouble = null;
		Shop::run_scheduler();
		$this->assertSame( range( 100, 219 ), $this->past_ids() );
	}

	public function test_an_order_that_is_too_large_or_cannot_be_read_is_counted_and_passed(): void {
		unset( Shop::$orders[110]->values['total'] );
		$this->trouble = fn( $path, $body ) => str_contains( json_encode( $body ), 'W-160' ) ? array( 413, '' ) : null;
		Shop::run_scheduler();
		$this->assertSame( array( 110, 160 ), array_values( array_diff( range( 100, 219 ), $this->past_ids() ) ) );
		$this->assertSame( 2, array_sum( array_column( $this->accepted['batches'], 'skipped' ) ) );
	}

	public function test_a_request_of_a_newer_server_is_left_alone(): void {
		$this->requests[0]['kind'] = 'coupons';
		Shop::run_scheduler();
		$this->assertArrayNotHasKey( 'batches', $this->accepted );
	}

	private function past_ids(): array {
		return array_column( array_merge( ...array_column( $this->accepted['batches'], 'items' ) ), 'id' );
	}
}
