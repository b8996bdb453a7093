<?php

require_once __DIR__ . '/ShopTestCase.php';

final class SuccessBlockTest extends ShopTestCase {
	public function test_the_page_gets_one_tag_whose_token_holds_nothing_private(): void {
		$order = Shop::place( 100 );
		$order->update_meta_data( 'staff_note', 'Hidden' );
		$item = $order->get_items()[0];
		$item->update_meta_data( '_cost', 'Hidden' );
		$item->update_meta_data( 'supplier', array( 'cost' => 'Hidden' ) );
		$item->update_meta_data( 'Engraving', 'Shown' );
		$item->values['all_formatted_meta_data']['Engraving'] = (object) array(
			'display_key'   => 'Engraving',
			'display_value' => 'Shown',
		);

		do_action( 'woocommerce_before_thankyou', 100 );
		$html = apply_filters( 'render_block_woocommerce/order-confirmation-status', '<div>Thanks</div>' );
		$this->expectOutputString( '' );
		do_action( 'woocommerce_thankyou', 100 );

		$this->assertSame( 1, preg_match( '~^<div>Thanks<div .* data-token=".+\.(.+)\..+"></div></div>$~', $html, $match ) );
		$claims = base64_decode( strtr( $match[1], '-_', '+/' ) );
		$this->assertStringContainsString( 'SOLV-5', $claims );
		$this->assertStringContainsString( 'Shown', $claims );
		$this->assertStringNotContainsString( 'Hidden', $claims );
		$this->assertSame( array(), $this->accepted );
	}

	public function test_the_page_loads_no_script_from_a_server_that_may_hang(): void {
		Shop::place( 100 );
		$this->expectOutputRegex( '~^<div [^<]+></div>$~' );
		do_action( 'woocommerce_thankyou', 100 );
		$this->assertFileExists( Shop::$scripts['product-messaging'] );
	}

	public function test_a_copy_of_the_shop_signs_no_token(): void {
		update_option( 'siteurl', 'https://staging.shop.example' );
		Shop::place( 100 );
		$this->expectOutputString( '' );
		do_action( 'woocommerce_thankyou', 100 );
	}

	public function test_a_failed_payment_shows_no_block(): void {
		Shop::place( 100, values: array( 'status' => 'failed' ) );
		$this->expectOutputString( '' );
		do_action( 'woocommerce_thankyou', 100 );
	}
}
