<?php

namespace ProductMessaging;

use Automattic\WooCommerce\Utilities\FeaturesUtil;
use Throwable;

/**
 * Connects the parts to WordPress.
 */
final class Plugin {
	public static function declare_compatibility(): void {
		FeaturesUtil::declare_compatibility( 'custom_order_tables', PLUGIN_FILE );
		FeaturesUtil::declare_compatibility( 'cart_checkout_blocks', PLUGIN_FILE );
	}

	public static function register(): void {
		load_plugin_textdomain( 'product-messaging', false, dirname( plugin_basename( PLUGIN_FILE ) ) . '/languages' );
		add_filter( 'woocommerce_integrations', fn( $integrations ) => array_merge( $integrations, array( Settings::class ) ) );
		Sale::register();

		if ( Connection::stored() ) {
			Changes::register();
			Schedule::register();
			Success_Block::register();
			Order_Box::register();
		}
	}

	/**
	 * Adds an action whose errors are logged and go no further, since it may run during a checkout.
	 */
	public static function on( string $hook, callable $callback, int $priority = 10 ): void {
		$guarded = function ( ...$arguments ) use ( $hook, $callback ): void {
			try {
				$callback( ...$arguments );
			} catch ( Throwable $error ) {
				Status::note_error( $error, $hook );
			}
		};
		add_action( $hook, $guarded, $priority, PHP_INT_MAX );
	}

	/**
	 * Empties this process's cache, and leaves a shared one such as Redis alone.
	 */
	public static function forget_loaded_objects(): void {
		if ( wp_cache_supports( 'flush_runtime' ) ) {
			wp_cache_flush_runtime();
		}
	}
}
