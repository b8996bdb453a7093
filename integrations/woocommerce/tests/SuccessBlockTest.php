<?php

require_once __DIR__ . '/ShopTestCase.php';

final class SuccessBlockTest extends ShopTestCase {
	public function test_the_page_gets_one_tag_whose_token_holds_nothing_private(): void {
		$order = Shop::place( 100 );
		$order->update_meta_data( 'staff_note', 'Hidden' );
		$order->get_items()[0]->update_meta_data( '_cost', 'Hidden' );

		do_action( 'woocommerce_before_thankyou', 100 );
		$html = apply_filters( 'render_block_woocommerce/order-confirmation-status', '<div>Thanks</div>' );
		$this->expectOutputString( '' );
		do_action( 'woocommerce_thankyou', 100 );

		$this->assertSame( 1, preg_match( '~^<div>Thanks<script .* data-token=".+\.(.+)\..+"></script></div>$~', $html, $match ) );
		$claims = base64_decode( strtr( $match[1], '-_', '+/' ) );
		$this->assertStringContainsString( 'SOLV-5', $claims );
		$this->assertStringNotContainsString( 'Hidden', $claims );
		$this->assertSame( array(), $this->accepted );
	}

	public function test_a_failed_payment_shows_no_block(): void {
		Shop::place( 100, values: array( 'status' => 'failed' ) );
		$this->expectOutputString( '' );
		do_action( 'woocommerce_thankyou', 100 );
	}
}
