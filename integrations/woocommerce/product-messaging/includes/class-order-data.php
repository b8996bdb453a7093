<?php

namespace ProductMessaging;

use Automattic\WooCommerce\Admin\Features\Fulfillments\FulfillmentUtils;
use Automattic\WooCommerce\Utilities\FeaturesUtil;
use DateTimeInterface;
use WC_Data_Store;
use WC_Order;
use WC_Order_Item_Product;
use WC_Order_Refund;

/**
 * An order in the shape of WooCommerce's REST API, so that the server reads it just as it reads a webhook.
 *
 * What that shape lacks is under `product_messaging`.
 */
final class Order_Data {
	private const DRAFTS = array( 'checkout-draft', 'auto-draft', 'draft' );
	/** Copies of the addresses, which the REST API hides too. */
	private const SEARCH_KEYS = array( '_billing_address_index', '_shipping_address_index' );

	/**
	 * Subscriptions and refunds are kinds of order too.
	 */
	public static function is_reported( $order ): bool {
		return $order instanceof WC_Order && 'shop_order' === $order->get_type() && ! in_array( $order->get_status(), self::DRAFTS, true );
	}

	/**
	 * @return array|null Null for a draft or a deleted order.
	 */
	public static function find( int $id ): ?array {
		$order = wc_get_order( $id );
		return self::is_reported( $order ) ? self::build( $order ) : null;
	}

	public static function build( WC_Order $order ): array {
		$items = array_values( $order->get_items() );
		$meta  = array_filter( $order->get_meta_data(), fn( $meta ) => ! in_array( $meta->key, self::SEARCH_KEYS, true ) );
		return array(
			'id'                 => $order->get_id(),
			'number'             => (string) $order->get_order_number(),
			'parent_id'          => $order->get_parent_id(),
			'created_via'        => $order->get_created_via(),
			'status'             => $order->get_status(),
			'currency'           => $order->get_currency(),
			'total'              => self::amount( $order->get_total() ),
			'prices_include_tax' => $order->get_prices_include_tax(),
			'date_created_gmt'   => self::time( $order->get_date_created() ),
			'date_modified_gmt'  => self::time( $order->get_date_modified() ),
			'date_paid_gmt'      => self::time( $order->get_date_paid() ),
			'date_completed_gmt' => self::time( $order->get_date_completed() ),
			'billing'            => $order->get_address( 'billing' ),
			'shipping'           => $order->get_address( 'shipping' ),
			'lang'               => function_exists( 'pll_get_post_language' ) ? ( pll_get_post_language( $order->get_id() ) ?: null ) : null,
			'meta_data'          => array_map( fn( $meta ) => $meta->get_data(), array_values( $meta ) ),
			'line_items'         => array_map( array( self::class, 'line' ), $items ),
			'refunds'            => array_map( array( self::class, 'refund' ), array_values( $order->get_refunds() ) ),
			'product_messaging'  => array(
				'locale'         => Sale::locale( $order ),
				'customer_group' => Sale::group( $order ),
				'tracking'       => self::tracking( $order ),
				'lines'          => array_map( array( self::class, 'line_extras' ), $items ),
			),
		);
	}

	private static function line( WC_Order_Item_Product $item ): array {
		$shown = $item->get_all_formatted_meta_data( '' );
		$meta  = fn( $meta ) => $meta->get_data() + array(
			'display_key'   => isset( $shown[ $meta->id ] ) ? wc_clean( $shown[ $meta->id ]->display_key ) : $meta->key,
			'display_value' => isset( $shown[ $meta->id ] ) ? wc_clean( $shown[ $meta->id ]->display_value ) : $meta->value,
		);
		return array(
			'id'               => $item->get_id(),
			'product_id'       => $item->get_product_id(),
			'variation_id'     => $item->get_variation_id(),
			'sku'              => Sale::sku( $item ),
			'name'             => $item->get_name(),
			'quantity'         => $item->get_quantity(),
			'subtotal'         => self::amount( $item->get_subtotal() ),
			'subtotal_tax'     => self::amount( $item->get_subtotal_tax() ),
			'total'            => self::amount( $item->get_total() ),
			'bundled_by'       => self::container( $item, '_bundled_by', '_bundle_cart_key' ),
			'composite_parent' => self::container( $item, '_composite_parent', '_composite_cart_key' ),
			'meta_data'        => array_map( $meta, array_values( $item->get_meta_data() ) ),
		);
	}

	/**
	 * The id of the line that holds this one. Product Bundles and Composite Products link the two by a cart key.
	 */
	private static function container( WC_Order_Item_Product $item, string $link, string $cart_key ): ?int {
		$key = $item->get_meta( $link );
		foreach ( $key ? $item->get_order()->get_items() : array() as $other ) {
			if ( $other->get_meta( $cart_key ) === $key ) {
				return $other->get_id();
			}
		}
		return null;
	}

	private static function line_extras( WC_Order_Item_Product $item ): array {
		$product = $item->get_product();
		return array(
			'id'         => $item->get_id(),
			'parent_sku' => Sale::parent_sku( $item ),
		) + ( $product ? Product_Data::facts( $product ) : array() );
	}

	private static function refund( WC_Order_Refund $refund ): array {
		$line = fn( $item ) => array(
			'quantity'  => $item->get_quantity(),
			'total'     => self::amount( $item->get_total() ),
			'meta_data' => array(
				array(
					'key'   => '_refunded_item_id',
					'value' => $item->get_meta( '_refunded_item_id' ),
				),
			),
		);
		return array(
			'id'         => $refund->get_id(),
			'total'      => self::amount( $refund->get_total() ),
			'line_items' => array_map( $line, array_values( $refund->get_items() ) ),
		);
	}

	/**
	 * From WooCommerce's own fulfillments. The Shipment Tracking extension keeps its numbers in the meta data.
	 */
	private static function tracking( WC_Order $order ): array {
		if ( ! $order->get_meta( '_fulfillment_status' ) || ! FeaturesUtil::feature_is_enabled( 'fulfillments' ) ) {
			return array();
		}
		$tracking = array();
		foreach ( WC_Data_Store::load( 'order-fulfillment' )->read_fulfillments( WC_Order::class, (string) $order->get_id() ) as $fulfillment ) {
			if ( $fulfillment->get_is_fulfilled() && $fulfillment->get_meta( '_tracking_number' ) ) {
				$tracking[] = array(
					'carrier' => self::carrier( $fulfillment ),
					'number'  => $fulfillment->get_meta( '_tracking_number' ),
					'url'     => $fulfillment->get_meta( '_tracking_url' ),
				);
			}
		}
		return $tracking;
	}

	/**
	 * A fulfillment has a key such as `deutsche-post`. Older releases have no public class that names it.
	 */
	private static function carrier( object $fulfillment ): string {
		$key       = (string) $fulfillment->get_meta( '_shipment_provider' );
		$providers = class_exists( FulfillmentUtils::class ) ? FulfillmentUtils::get_shipping_providers() : array();
		return is_object( $providers[ $key ] ?? null ) ? $providers[ $key ]->get_name() : ( $fulfillment->get_meta( '_provider_name' ) ?: $key );
	}

	private static function amount( $amount ): string {
		return wc_format_decimal( $amount, wc_get_price_decimals() );
	}

	private static function time( ?DateTimeInterface $time ): ?string {
		return $time ? gmdate( 'Y-m-d\TH:i:s', $time->getTimestamp() ) : null;
	}
}
