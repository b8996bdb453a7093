<?php

namespace ProductMessaging;

use Throwable;
use WP_Error;

/**
 * Queues a row whenever an order changes or a buyer is erased.
 */
final class Changes {
	public static function register(): void {
		// Once the lines are stored too. Checkouts, payments, refunds, the admin, the API and anonymising all end here.
		Plugin::on( 'woocommerce_after_order_object_save', fn( $order ) => Order_Data::is_reported( $order ) && self::queue( $order->get_id() ) );

		foreach ( array( 'woocommerce_trash_order', 'woocommerce_untrash_order', 'woocommerce_order_refunded' ) as $hook ) {
			Plugin::on( $hook, fn( $id ) => self::queue( $id ) );
		}
		// Where orders are posts, the admin's trash bypasses WooCommerce.
		foreach ( array( 'trashed_post', 'untrashed_post' ) as $hook ) {
			Plugin::on( $hook, fn( $id ) => 'shop_order' === get_post_type( $id ) && self::queue( $id ) );
		}
		// Tracking can be added without saving the order.
		foreach ( array( 'added_order_meta', 'updated_order_meta', 'added_post_meta', 'updated_post_meta' ) as $hook ) {
			Plugin::on( $hook, fn( $meta_id, $id, $key ) => '_wc_shipment_tracking_items' === $key && self::queue( $id ) );
		}
		foreach ( array( 'woocommerce_fulfillment_after_fulfill', 'woocommerce_fulfillment_after_update' ) as $hook ) {
			Plugin::on( $hook, fn( $fulfillment ) => self::queue( $fulfillment->get_entity_id() ) );
		}

		add_filter( 'wp_privacy_personal_data_erasers', array( self::class, 'add_eraser' ) );
	}

	public static function add_eraser( $erasers ) {
		$erasers['product-messaging'] = array(
			'eraser_friendly_name' => 'Product Messaging',
			'callback'             => array( self::class, 'erase' ),
		);
		return $erasers;
	}

	/**
	 * @return array|WP_Error An error keeps the erasure request open.
	 */
	public static function erase( string $email ) {
		try {
			Queue::add( Queue::ERASURE, $email );
		} catch ( Throwable $error ) {
			Status::note_error( $error, Queue::ERASURE );
			return new WP_Error( 'product-messaging', __( 'The erasure could not be queued for Product Messaging.', 'product-messaging' ) );
		}
		return array(
			'items_removed'  => true,
			'items_retained' => false,
			'messages'       => array( __( 'The erasure is queued for Product Messaging.', 'product-messaging' ) ),
			'done'           => true,
		);
	}

	private static function queue( $order_id ): void {
		try {
			Queue::add( Queue::ORDER, (string) $order_id );
		} catch ( Throwable $error ) {
			// With its id, so that the merchant can save that order again.
			Status::note_error( $error, "#$order_id" );
		}
	}
}
