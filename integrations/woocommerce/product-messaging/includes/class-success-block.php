<?php

namespace ProductMessaging;

use WC_Order;

/**
 * Puts the embed on the order confirmation. The token holds the order, so the page waits for no request.
 *
 * WooCommerce fires these hooks only for a visitor who may see the order.
 */
final class Success_Block {
	/** Null until the order is known, and empty once it is on the page. */
	private ?string $tag = null;

	public static function register(): void {
		$block = new self();
		Plugin::on( 'woocommerce_before_thankyou', array( $block, 'prepare' ) );
		// A block theme may lack the block that fires woocommerce_thankyou, so the Order Status block gets the tag.
		add_filter( 'render_block_woocommerce/order-confirmation-status', array( $block, 'add_to_status_block' ) );
		Plugin::on( 'woocommerce_thankyou', array( $block, 'print_tag' ), 5 );
	}

	public function prepare( $order_id ): void {
		$order      = wc_get_order( $order_id );
		$connection = Connection::stored();
		// A copy of the shop would get the personal link of the live order with the same id.
		if ( Order_Data::is_reported( $order ) && ! $order->has_status( 'failed' ) && ! $connection->is_from_another_site() ) {
			$this->tag ??= sprintf(
				'<div id="product-messaging" data-src="%s" data-token="%s"></div>',
				esc_url( "$connection->url/api/v1/embed.js" ),
				esc_attr( self::token( $connection, $order ) )
			);
			wp_enqueue_script( 'product-messaging', plugins_url( 'assets/success-block.js', PLUGIN_FILE ), array(), VERSION, true );
		}
	}

	/**
	 * Inside the block's last element, so that the layout is the same when there is nothing to show.
	 */
	public function add_to_status_block( $html ) {
		$end = $this->tag ? strrpos( (string) $html, '</div>' ) : false;
		return false === $end ? $html : substr_replace( $html, $this->take_tag(), $end, 0 );
	}

	public function print_tag( $order_id ): void {
		$this->prepare( $order_id );
		echo $this->take_tag();
	}

	private static function token( Connection $connection, WC_Order $order ): string {
		$claims = array(
			'iss'      => $connection->source,
			'iat'      => time(),
			'exp'      => time() + 10 * MINUTE_IN_SECONDS,
			'payloads' => array( self::public_data( $order ) ),
		);
		$encode = fn( string $bytes ) => rtrim( strtr( base64_encode( $bytes ), '+/', '-_' ), '=' );
		$signed = $encode( '{"alg":"HS256"}' ) . '.' . $encode( Client::json( $claims ) );
		return "$signed." . $encode( hash_hmac( 'sha256', $signed, $connection->secret, true ) );
	}

	/**
	 * The buyer, and every script on the page, can read the token.
	 */
	private static function public_data( WC_Order $order ): array {
		$data = Order_Data::build( $order );
		foreach ( array( 'billing', 'shipping' ) as $address ) {
			$data[ $address ] = wp_array_slice_assoc( $data[ $address ], array( 'first_name', 'last_name', 'email', 'country', 'state' ) );
		}
		$data['meta_data'] = array_values( array_filter( $data['meta_data'], fn( $meta ) => 'wpml_language' === $meta['key'] ) );
		foreach ( array_values( $order->get_items() ) as $index => $item ) {
			// A leading underscore is not the only way to hide: WooCommerce shows no list, and plugins filter out their keys.
			$shown             = $item->get_all_formatted_meta_data();
			$line              = &$data['line_items'][ $index ];
			$line['meta_data'] = array_values( array_filter( $line['meta_data'], fn( $meta ) => isset( $shown[ $meta['id'] ] ) ) );
		}
		return $data;
	}

	private function take_tag(): string {
		$tag       = (string) $this->tag;
		$this->tag = '';
		return $tag;
	}
}
