<?php
/**
 * Plugin Name: Product Messaging
 * Description: Reports orders to your Product Messaging server, which mails each buyer the message for the product they bought.
 * Version: 1.0.0
 * Requires at least: 6.5
 * Requires PHP: 7.4
 * Requires Plugins: woocommerce
 * WC requires at least: 9.0
 * WC tested up to: 10.9
 * Update URI: false
 * Text Domain: product-messaging
 * Domain Path: /languages
 */

namespace ProductMessaging;

defined( 'ABSPATH' ) || exit;

const VERSION     = '1.0.0';
const PLUGIN_FILE = __FILE__;

spl_autoload_register(
	function ( string $name ): void {
		if ( preg_match( '/^ProductMessaging\\\\(\w+)$/', $name, $match ) ) {
			$file = __DIR__ . '/includes/class-' . strtolower( strtr( $match[1], '_', '-' ) ) . '.php';
			if ( is_file( $file ) ) {
				require $file;
			}
		}
	}
);

add_action( 'before_woocommerce_init', array( Plugin::class, 'declare_compatibility' ) );
add_action( 'woocommerce_loaded', array( Plugin::class, 'register' ) );
register_deactivation_hook( __FILE__, array( Schedule::class, 'stop' ) );
