<?php

namespace ProductMessaging;

use InvalidArgumentException;
use Throwable;
use WC_Admin_Settings;
use WC_Integration;

/**
 * The page under WooCommerce > Settings > Integration. WooCommerce checks the nonce and the rights of a save.
 */
final class Settings extends WC_Integration {
	private const PAGE = 'admin.php?page=wc-settings&tab=integration&section=product-messaging';

	public function __construct() {
		$this->id           = 'product-messaging';
		$this->method_title = 'Product Messaging';

		add_action( "woocommerce_update_options_integration_$this->id", array( $this, 'process_admin_options' ) );
		add_action( 'admin_post_product_messaging_send_now', array( $this, 'send_now' ) );
		add_action( 'admin_post_product_messaging_disconnect', array( $this, 'disconnect' ) );
		add_filter( 'plugin_action_links_' . plugin_basename( PLUGIN_FILE ), array( $this, 'add_link' ) );
	}

	public function add_link( $links ) {
		$link = sprintf( '<a href="%s">%s</a>', esc_url( admin_url( self::PAGE ) ), esc_html__( 'Settings', 'product-messaging' ) );
		return array( 'settings' => $link ) + $links;
	}

	public function admin_options() {
		$connection = Connection::stored();
		try {
			$queue = $connection ? Queue::summary() : null;
		} catch ( Throwable $failure ) {
			Status::note_error( $failure );
			$queue = null;
		}
		$contact = Status::contact();
		$error   = Status::last_error();
		list( $colour, $state ) = self::light( $connection, $contact, $queue );
		require dirname( PLUGIN_FILE ) . '/views/settings.php';
	}

	public function process_admin_options() {
		$code = wp_unslash( $_POST['product_messaging_code'] ?? '' );
		if ( ! is_string( $code ) || '' === trim( $code ) ) {
			return false;
		}
		try {
			$connection = Connection::from_code( $code );
		} catch ( InvalidArgumentException $error ) {
			WC_Admin_Settings::add_error( $error->getMessage() );
			return false;
		}
		Queue::create_table();
		$connection->store();
		Status::forget();
		Schedule::start();
		( new Sender( $connection ) )->heartbeat();
		return true;
	}

	public function send_now(): void {
		self::check_rights( 'send_now' );
		$connection = Connection::stored();
		if ( $connection ) {
			Queue::create_table();
			Queue::make_all_due();
			Status::end_pause();
			( new Sender( $connection ) )->run();
		}
		self::go_back();
	}

	/**
	 * The waiting rows stay, for the next connection.
	 */
	public function disconnect(): void {
		self::check_rights( 'disconnect' );
		Connection::forget();
		Status::forget();
		Schedule::stop();
		self::go_back();
	}

	public static function action_url( string $action ): string {
		return wp_nonce_url( admin_url( "admin-post.php?action=product_messaging_$action" ), "product_messaging_$action" );
	}

	private static function check_rights( string $action ): void {
		check_admin_referer( "product_messaging_$action" );
		if ( ! current_user_can( 'manage_woocommerce' ) ) {
			wp_die( '', '', 403 );
		}
	}

	private static function go_back(): void {
		wp_safe_redirect( admin_url( self::PAGE ) );
		exit;
	}

	/**
	 * @return string[] The colour, as one of WordPress's kinds of notice, and the words.
	 */
	private static function light( ?Connection $connection, array $contact, ?array $queue ): array {
		if ( ! $connection ) {
			return array( 'info', __( 'Not connected. Paste the connection code from the page of your source in Product Messaging.', 'product-messaging' ) );
		}
		if ( ! $queue ) {
			return array( 'error', __( 'The queue cannot be read, so orders are missed. Choose “Send now” to create it again.', 'product-messaging' ) );
		}
		if ( $contact['failed'] ?? empty( $contact['at'] ) ) {
			return array( 'error', __( 'No connection. Orders wait here, and are sent once it is back.', 'product-messaging' ) );
		}
		if ( time() - $contact['at'] > 15 * MINUTE_IN_SECONDS ) {
			return array( 'warning', __( 'The shop’s scheduled actions are not running, so orders wait. Check WP-Cron.', 'product-messaging' ) );
		}
		if ( $queue['failing'] || Status::is_paused() ) {
			return array( 'warning', __( 'Connected, but some orders could not be sent. They are tried again.', 'product-messaging' ) );
		}
		return array( 'success', __( 'Connected', 'product-messaging' ) );
	}
}
