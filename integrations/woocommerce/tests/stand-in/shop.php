<?php
/**
 * A stand-in for a shop with the plugin, for PHPUnit and for the tests against the real server.
 */

use ProductMessaging\Connection;
use ProductMessaging\Queue;
use ProductMessaging\Sender;

require __DIR__ . '/wordpress.php';
require __DIR__ . '/woocommerce.php';
require __DIR__ . '/../../product-messaging/product-messaging.php';

final class Shop {
	public const THINNER   = 1;
	public const PAINT     = 2;
	public const RED_PAINT = 3;

	public static array $hooks      = array();
	public static array $orders     = array();
	public static array $products   = array();
	public static array $categories = array();
	public static array $log        = array();
	public static array $scripts    = array();
	public static ?Closure $server  = null;

	/**
	 * @param string $database Only options and the queue are kept in it.
	 */
	public static function open( string $code, string $database = ':memory:' ): void {
		$GLOBALS['wpdb']  = new wpdb( $database );
		self::$hooks      = self::$orders = self::$log = self::$scripts = array();
		self::$categories = array( new WP_Term( 0, 'Paint &amp; Care' ), new WP_Term( 1, 'Solvents', array( 0 ) ) );
		self::add_product( self::THINNER, 'SOLV-5', 'Thinner &amp; Co' );
		self::add_product( self::PAINT, 'PAINT', 'Paint' );
		self::add_product( self::RED_PAINT, 'PNT-RED', 'Paint - Red', self::PAINT );

		update_option( 'siteurl', 'https://shop.example' );
		Queue::create_table();
		Connection::from_code( $code )->store();
		ProductMessaging\Plugin::register();
	}

	public static function place( int $id, int $product_id = self::THINNER, array $values = array() ): WC_Order {
		$address = array(
			'first_name' => 'Änn',
			'email'      => "buyer$id@example.com",
			'address_1'  => 'Hidden Lane 1',
			'country'    => 'DE',
		);
		$order   = new WC_Order(
			$values + array(
				'id'                 => $id,
				'order_number'       => "W-$id",
				'type'               => 'shop_order',
				'status'             => 'processing',
				'parent_id'          => 0,
				'created_via'        => 'checkout',
				'currency'           => 'EUR',
				'total'              => 23.8,
				'prices_include_tax' => true,
				'date_created'       => new DateTime( 'now', new DateTimeZone( 'America/New_York' ) ),
				'date_modified'      => new DateTime(),
				'date_paid'          => null,
				'date_completed'     => null,
				'address'            => $address,
				'user'               => false,
				'items'              => array( self::sell( $id * 10, $product_id ) ),
				'refunds'            => array(),
			)
		);
		self::$orders[ $id ] = $order;
		self::add_post( $id, 'shop_order' );
		do_action( 'woocommerce_checkout_create_order', $order );
		self::change( $id );
		return $order;
	}

	public static function change( int $id, array $values = array() ): void {
		self::$orders[ $id ]->values = $values + self::$orders[ $id ]->values;
		do_action( 'woocommerce_after_order_object_save', self::$orders[ $id ] );
	}

	public static function refund_one( int $id ): void {
		$values = array(
			'id'       => $id + 1,
			'quantity' => -1,
			'total'    => -10,
		);
		$line   = new WC_Order_Item_Product( $values );
		$line->update_meta_data( '_refunded_item_id', $id * 10 );
		self::change( $id, array( 'refunds' => array( new WC_Order_Refund( $values + array( 'items' => array( $line ) ) ) ) ) );
	}

	public static function erase( string $email ) {
		return apply_filters( 'wp_privacy_personal_data_erasers', array() )['product-messaging']['callback']( $email, 1 );
	}

	public static function run_scheduler(): void {
		( new Sender( Connection::stored() ) )->run();
	}

	private static function sell( int $line_id, int $product_id ): WC_Order_Item_Product {
		$product = self::$products[ $product_id ];
		$item    = new WC_Order_Item_Product(
			array(
				'id'                      => 0,
				'changes'                 => array(),
				'product'                 => fn() => wc_get_product( $product_id ),
				'product_id'              => $product->get_parent_id() ?: $product_id,
				'variation_id'            => $product->get_parent_id() ? $product_id : 0,
				'name'                    => $product->get_name(),
				'quantity'                => 2,
				'subtotal'                => 20,
				'subtotal_tax'            => 3.8,
				'total'                   => 20,
				'all_formatted_meta_data' => array(),
			)
		);
		do_action( 'woocommerce_before_order_item_object_save', $item );
		$item->values['id'] = $line_id;
		return $item;
	}

	private static function add_product( int $id, string $sku, string $name, int $parent_id = 0 ): void {
		$terms = array(
			'product_cat'   => array( self::$categories[1] ),
			'product_brand' => array( new WP_Term( 2, 'Acme' ) ),
		);
		$links = array(
			'permalink' => "https://shop.example/$sku",
			'image_id'  => 7,
		);
		self::$products[ $id ] = new WC_Product( compact( 'id', 'sku', 'name', 'parent_id' ) + $links + ( $parent_id ? array() : $terms ) );
		self::add_post( $id, $parent_id ? 'product_variation' : 'product' );
	}

	private static function add_post( int $id, string $type ): void {
		$GLOBALS['wpdb']->pdo->exec( "INSERT INTO wp_posts (id, post_type) VALUES ($id, '$type')" );
	}
}
