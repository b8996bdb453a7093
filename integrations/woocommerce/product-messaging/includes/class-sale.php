<?php

namespace ProductMessaging;

use WC_Order;
use WC_Order_Item_Product;

/**
 * Notes what WooCommerce forgets about a sale: a line's SKUs, and the buyer's language and role.
 *
 * The notes are saved with the order. Where there is none, today's value stands in.
 */
final class Sale {
	private const SKU        = '_product_messaging_sku';
	private const PARENT_SKU = '_product_messaging_parent_sku';
	private const LOCALE     = '_product_messaging_locale';
	private const GROUP      = '_product_messaging_group';

	public static function register(): void {
		Plugin::on( 'woocommerce_before_order_item_object_save', array( self::class, 'note_skus' ) );
		Plugin::on( 'woocommerce_checkout_create_order', array( self::class, 'note_buyer' ) );
		Plugin::on( 'woocommerce_store_api_checkout_update_order_from_request', array( self::class, 'note_buyer' ) );
		add_filter( 'woocommerce_hidden_order_itemmeta', fn( $keys ) => array_merge( (array) $keys, array( self::SKU, self::PARENT_SKU ) ) );
	}

	public static function note_skus( $item ): void {
		if ( ! $item instanceof WC_Order_Item_Product ) {
			return;
		}
		$changes = $item->get_changes();
		if ( ! $item->get_id() || ! empty( $changes['product_id'] ) || ! empty( $changes['variation_id'] ) ) {
			$item->update_meta_data( self::SKU, self::sku_today( $item ) );
			$item->update_meta_data( self::PARENT_SKU, self::parent_sku_today( $item ) );
		}
	}

	public static function note_buyer( WC_Order $order ): void {
		$order->update_meta_data( self::LOCALE, get_locale() );
		$order->update_meta_data( self::GROUP, self::group_today( $order ) );
	}

	public static function sku( WC_Order_Item_Product $item ): string {
		$noted = (string) $item->get_meta( self::SKU );
		return '' !== $noted ? $noted : self::sku_today( $item );
	}

	public static function parent_sku( WC_Order_Item_Product $item ): string {
		$noted = (string) $item->get_meta( self::PARENT_SKU );
		return '' !== $noted ? $noted : self::parent_sku_today( $item );
	}

	/**
	 * Nothing for WPML's orders, whose own language is in their meta data and can be edited.
	 */
	public static function locale( WC_Order $order ): ?string {
		return $order->get_meta( 'wpml_language' ) ? null : ( $order->get_meta( self::LOCALE ) ?: null );
	}

	public static function group( WC_Order $order ): string {
		return $order->get_meta( self::GROUP ) ?: self::group_today( $order );
	}

	private static function sku_today( WC_Order_Item_Product $item ): string {
		$product = $item->get_product();
		return $product ? (string) $product->get_sku() : '';
	}

	private static function parent_sku_today( WC_Order_Item_Product $item ): string {
		$parent = $item->get_variation_id() && $item->get_product_id() ? wc_get_product( $item->get_product_id() ) : null;
		return $parent ? (string) $parent->get_sku() : '';
	}

	/**
	 * Wholesale plugins add their role beside the ordinary one.
	 */
	private static function group_today( WC_Order $order ): string {
		$user = $order->get_user();
		if ( ! $user ) {
			return 'guest';
		}
		return current( array_diff( $user->roles, array( 'customer', 'subscriber' ) ) ) ?: 'customer';
	}
}
