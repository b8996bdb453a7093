<?php

use ProductMessaging\Order_Data;

require_once __DIR__ . '/ShopTestCase.php';

final class OrderDataTest extends ShopTestCase {
	public function test_a_line_keeps_the_skus_that_it_was_sold_under(): void {
		Shop::place( 100, Shop::RED_PAINT );
		Shop::$products[ Shop::PAINT ]->values['sku'] = 'RENAMED';
		unset( Shop::$products[ Shop::RED_PAINT ] );
		do_action( 'woocommerce_before_order_item_object_save', Shop::$orders[100]->get_items()[0] );

		$data = Order_Data::find( 100 );
		$this->assertSame( 'PNT-RED', $data['line_items'][0]['sku'] );
		$this->assertSame( 'PAINT', $data['product_messaging']['lines'][0]['parent_sku'] );
	}

	public function test_a_line_from_before_the_plugin_has_todays_sku(): void {
		Shop::place( 100 )->get_items()[0]->meta = array();
		$this->assertSame( 'SOLV-5', Order_Data::find( 100 )['line_items'][0]['sku'] );
	}

	public function test_the_group_is_the_buyers_special_role_at_the_time_of_the_sale(): void {
		$user = (object) array( 'roles' => array( 'customer', 'wholesale' ) );
		Shop::place( 100, values: compact( 'user' ) );
		$user->roles = array( 'customer' );
		$this->assertSame( 'wholesale', Order_Data::find( 100 )['product_messaging']['customer_group'] );
	}

	public function test_a_part_of_a_bundle_names_the_bundles_line(): void {
		$bundle = Shop::place( 100 )->get_items()[0];
		$part   = Shop::place( 101 )->get_items()[0];
		$bundle->update_meta_data( '_bundle_cart_key', 'abc' );
		$part->update_meta_data( '_bundled_by', 'abc' );
		$part->values['order'] = Shop::$orders[100];
		Shop::change( 100, array( 'items' => array( $bundle, $part ) ) );
		$this->assertSame( array( null, 1000 ), array_column( Order_Data::find( 100 )['line_items'], 'bundled_by' ) );
	}
}
