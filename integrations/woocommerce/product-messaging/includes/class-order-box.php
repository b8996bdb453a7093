<?php

namespace ProductMessaging;

/**
 * Lists an order's emails on its page in the admin. A script fetches them, so the page never waits for the server.
 */
final class Order_Box {
	private const ACTION = 'product_messaging_emails';

	public static function register(): void {
		Plugin::on( 'add_meta_boxes', array( self::class, 'add' ) );
		add_action( 'wp_ajax_' . self::ACTION, array( self::class, 'answer' ) );
	}

	public static function add( $screen ): void {
		if ( wc_get_page_screen_id( 'shop-order' ) === $screen ) {
			add_meta_box( 'product-messaging', 'Product Messaging', array( self::class, 'show' ), $screen, 'side' );
		}
	}

	public static function show( $post_or_order ): void {
		wp_enqueue_script( 'product-messaging', plugins_url( 'assets/order-box.js', PLUGIN_FILE ), array(), VERSION, true );
		$query = array(
			'action'   => self::ACTION,
			'order'    => wc_get_order( $post_or_order )->get_id(),
			'_wpnonce' => wp_create_nonce( self::ACTION ),
		);
		printf(
			'<div id="product-messaging-emails" aria-live="polite" data-url="%s" data-failure="%s">%s</div>',
			esc_url( add_query_arg( $query, admin_url( 'admin-ajax.php' ) ) ),
			esc_attr__( 'The emails could not be loaded. Reload the page.', 'product-messaging' ),
			esc_html__( 'Loading…', 'product-messaging' )
		);
	}

	public static function answer(): void {
		check_ajax_referer( self::ACTION );
		if ( ! current_user_can( 'edit_others_shop_orders' ) ) {
			wp_die( '', '', 403 );
		}
		try {
			$order = ( new Client( Connection::stored() ) )->get_emails( absint( $_GET['order'] ?? 0 ) );
			require dirname( PLUGIN_FILE ) . '/views/emails.php';
		} catch ( Request_Failed $error ) {
			printf( '<p>%s</p>', esc_html( $error->getMessage() ) );
		}
		wp_die();
	}
}
